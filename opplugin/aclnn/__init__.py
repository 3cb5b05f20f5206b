"""The aclnn tier, and its two-phase call by API name: `get_workspace_size`, then `execute`."""

from opplugin.aclnn.two_phase import OpExecutor, execute, get_workspace_size
from opplugin.errors import AclnnError, Status

__all__ = ["AclnnError", "OpExecutor", "Status", "execute", "get_workspace_size"]

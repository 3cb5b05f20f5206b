"""APIs of two operands."""

from opplugin.aclnn.apis import plan_pointwise
from opplugin.l0 import binary as l0

plan_pointwise(l0.minimum, "aclnnMinimum")
plan_pointwise(l0.logaddexp2, "aclnnLogAddExp2")

from opplugin import settings

settings.read_environment()

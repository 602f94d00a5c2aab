from tests.support.built_once import built_once

__all__ = ["built_once"]

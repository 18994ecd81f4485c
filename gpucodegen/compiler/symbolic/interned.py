"""Hash-consing: equal expressions are one object, so comparing deep ones costs nothing."""

from typing import Any
from weakref import WeakValueDictionary

_instances: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()


class Interned(type):
    """Its classes take no default arguments: leaving one out would give a second, equal object."""

    def __call__(cls, *fields: Any) -> Any:
        key = (cls, *fields)
        instance = _instances.get(key)
        if instance is None:
            instance = _instances[key] = super().__call__(*fields)
        return instance

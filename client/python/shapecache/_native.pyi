from collections.abc import Sequence
from typing import Any, Final, Literal, Protocol, SupportsIndex, TypeAlias, final, type_check_only

from _typeshed import StrOrBytesPath, structseq

from shapecache._stats import LocalStats, Stats

__version__: str

@type_check_only
class _DLPackTensor(Protocol):
    def __dlpack__(self, /) -> object: ...

_Ints: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_Order: TypeAlias = Literal["c", "f", "C", "F"]
_Shaped: TypeAlias = ShapeRef | _DLPackTensor

@final
class ShapeRef:
    @property
    def words(self) -> memoryview: ...
    @property
    def extents(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> str: ...
    @property
    def order(self) -> Literal["c", "f"]: ...
    @property
    def id(self) -> str: ...
    @property
    def is_shared(self) -> bool: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class TadRef:
    @property
    def shape(self) -> ShapeRef: ...
    @property
    def offsets(self) -> memoryview: ...
    @property
    def count(self) -> int: ...
    @property
    def dims(self) -> tuple[int, ...]: ...
    @property
    def keep_dims(self) -> bool: ...
    @property
    def id(self) -> str: ...
    @property
    def is_shared(self) -> bool: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Reshaped(structseq[Any], tuple[ShapeRef, bool]):
    __match_args__: Final = ("shape", "needs_copy")
    @property
    def shape(self) -> ShapeRef: ...
    @property
    def needs_copy(self) -> bool: ...

@final
class Client:
    def get_or_create(
        self,
        shape: _Shaped | _Ints | None = None,
        dtype: object = None,
        strides: _Ints | None = None,
        order: _Order | None = None,
        *,
        words: _Ints | None = None,
    ) -> ShapeRef: ...
    def get_or_create_tad(
        self,
        shape: _Shaped | _Ints | None = None,
        dims: _Ints = [-1],
        keep_dims: bool = False,
        *,
        dtype: object = None,
        strides: _Ints | None = None,
        order: _Order | None = None,
        words: _Ints | None = None,
    ) -> TadRef: ...
    def exists(
        self,
        shape: _Shaped | _Ints | None = None,
        dtype: object = None,
        strides: _Ints | None = None,
        order: _Order | None = None,
        *,
        words: _Ints | None = None,
        dims: _Ints | None = None,
        keep_dims: bool = False,
    ) -> bool: ...
    def reshape(self, shape: _Shaped, extents: _Ints, order: _Order | None = None) -> Reshaped: ...
    def stats(self) -> Stats: ...
    def local_stats(self) -> LocalStats: ...

def connect(
    runtime_dir: StrOrBytesPath | None = None,
    strict: bool = False,
    name: str | None = None,
    *,
    deadline: float = 2.0,
    async_misses: bool = False,
) -> Client: ...

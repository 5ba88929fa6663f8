"""A Dask cluster as an executor, whose workers prove that they run this code and see these files."""

import sys
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from ehrvec.pipeline.engine.disk import file_faults
from ehrvec.pipeline.engine.keys import installation_digest
from ehrvec.pipeline.engine.manifest import digest
from ehrvec.pipeline.engine.stage import Skip
from ehrvec.pipeline.errors import EhrvecError

try:
    import cloudpickle
    import distributed
except ImportError:
    raise EhrvecError("compute.scheduler needs Dask. Install it with: pip install 'ehrvec[dask]'") from None

SECONDS_TO_WAIT_FOR_A_WORKER = 60


def _code() -> str:
    return digest([installation_digest(), sys.version_info[:2]])


@dataclass(frozen=True)
class Cluster:
    address: str
    out: Path
    witness: Path
    """A folder that was made for this run, so that a worker's own copy of the output cannot pass for the shared one."""
    code: str = field(default_factory=_code)

    @contextmanager
    def connect(self, threads: int) -> Iterator[tuple[Executor, int]]:
        """The pool of the process that runs the build."""
        try:
            client = distributed.Client(self.address, set_as_default=False)
        except (OSError, ValueError):
            raise EhrvecError(f"compute.scheduler: no Dask scheduler answers at {self.address}.") from None
        try:
            try:
                client.wait_for_workers(1, timeout=SECONDS_TO_WAIT_FOR_A_WORKER)
            except TimeoutError:
                raise EhrvecError(f"The Dask scheduler at {self.address} has no workers. Start some.") from None
            with self._pool(client) as pool:
                yield pool
        finally:
            client.close()

    @contextmanager
    def from_worker(self, threads: int) -> Iterator[tuple[Executor, int]]:
        """The pool of a job. Its worker takes on other calls meanwhile, so a cluster of one is enough."""
        with distributed.worker_client() as client, self._pool(client) as pool:
            yield pool

    @contextmanager
    def _pool(self, client: distributed.Client) -> Iterator[tuple[Executor, int]]:
        try:
            yield _Guarded(client.get_executor(pure=False), self), max(1, len(client.nthreads()))
        except distributed.KilledWorker:
            raise EhrvecError(
                "One job has ended several Dask workers in turn, most likely for lack of memory. Give them more and "
                "run again; finished work is kept."
            ) from None
        except (CancelledError, distributed.client.FutureCancelledError, distributed.comm.core.CommClosedError):
            raise EhrvecError(
                f"The Dask scheduler at {self.address} was lost. Run again; finished work is kept."
            ) from None

    def admit(self) -> None:
        """Asked before every call, since workers come and go."""
        worker = distributed.get_worker()
        if _code() != self.code:
            fault = "runs another version of ehrvec, of a library or of Python. Install the same, and restart it"
        elif not self.witness.exists():
            fault = f"does not see {self.out}. Mount it at that path on every worker, and run them as this user"
        elif worker.state.nthreads > 1:
            # Two fits in one process would draw from the same random numbers.
            fault = "has several threads. Start it with --nthreads 1, and use --nworkers for more processes"
        else:
            return
        raise EhrvecError(f"The Dask worker at {worker.address} {fault}.")


@dataclass(frozen=True, repr=False)
class _Call:
    """Sealed, so that Dask cannot log its arguments, and other code is refused before it tries to read them."""

    cluster: Cluster
    pickled: bytes

    def run(self) -> Any:
        try:
            with file_faults(self.cluster.out):
                self.cluster.admit()
                return cloudpickle.loads(self.pickled)()
        except (EhrvecError, Skip) as error:
            bare = type(error)(*error.args)
        except Exception as error:
            bare = EhrvecError(
                f"A job failed on a Dask worker ({type(error).__name__}). Its message is withheld, as it may quote a "
                f"patient's row. Please report this:\n{''.join(traceback.format_tb(error.__traceback__))}"
            )
        # Raised outside the handler: Dask sends an error with all those before it, even suppressed ones.
        raise bare


class _Guarded(Executor):
    def __init__(self, executor: Executor, cluster: Cluster) -> None:
        self._executor, self._cluster = executor, cluster

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._executor.submit(_Call.run, _Call(self._cluster, cloudpickle.dumps(partial(fn, *args, **kwargs))))

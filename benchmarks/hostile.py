"""How quickly files past a limit are refused, with memory capped: `python -m benchmarks.hostile`. Linux only."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from encounters.readers.limits import MB
from tests.commands import Install
from tests.hostile_files import HOSTILE

CAP = 10**9  # bytes of address space, which is stricter than memory in use
MOST_SECONDS = 5


def refused(install: Install, file: Path, refusal: str) -> bool:
    started = time.perf_counter()
    process = subprocess.Popen(
        [*install.program, "import", "transcripts", file, "--study", "hostile"],
        env=install.environment,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
    )
    with process.stderr:
        said = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    clear = os.waitstatus_to_exitcode(status) == 2 and refusal in said
    verdict = f"NOT REFUSED: {said[-200:]}" if not clear else "too slow" if seconds > MOST_SECONDS else "refused"
    print(
        f"{file.name:<36}{file.stat().st_size / MB:>9,.1f}{seconds:>9.1f}{usage.ru_utime + usage.ru_stime:>7.1f}"
        f"  {verdict}",
        flush=True,
    )
    return verdict == "refused"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        # OpenBLAS reserves address space for each core and never touches it, so a cap would otherwise count cores.
        folder, results = Path(name), []
        install = Install(folder / "home", {"OPENBLAS_NUM_THREADS": "1"})
        install.run("verify")
        print(f"{'File':<36}{'MB':>9}{'Seconds':>9}{'CPU':>7}")
        with (folder / "oversized.jsonl").open("wb") as oversized:
            oversized.truncate(5000 * MB)
        results.append(refused(install, Path(oversized.name), "The limit is 500 MB"))
        for each in HOSTILE:
            file = folder / each.name
            file.write_bytes(each.make())
            results.append(refused(install, file, each.refusal))
            file.unlink()
    print(f"{sum(results)} of {len(results)} were refused within {MOST_SECONDS} s.")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()

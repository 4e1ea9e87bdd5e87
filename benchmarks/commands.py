"""Time each workflow through the Python API and the command line, at a base document count and at ten times that.

    python benchmarks/commands.py data/duie-sample/dev.json.gz [--memory]

Each measurement runs in a new process. Command times cover the whole process; API times exclude imports.
`query`, `suggest` and `export` use the graph built from the documents' gold annotations.

--memory reports the peak memory of `extract` on 1,000 and 10,000 documents, repeating the corpus as needed.
"""

import tempfile
from itertools import cycle, islice
from pathlib import Path

from timing import make_parser, measure_process, print_header, print_row

import hf_kg

MODEL_IMPORTS = "import hf_kg.workflows"
# Base document count, imports that precede the timer, Python call, and command-line arguments.
WORKFLOWS = {
    "read": (500, "", "hf_kg.read('{data}')", "inspect {data}"),
    "convert": (
        500,
        "",
        "hf_kg.write(hf_kg.read('{data}'), '{out}', 'doccano')",
        "convert {data} --to doccano -o {out}",
    ),
    "train, 1 epoch": (
        30,
        MODEL_IMPORTS,
        "hf_kg.train(train='{data}', output='{out}', epochs=1)",
        "train --train {data} -o {out} --epochs 1",
    ),
    "evaluate": (100, MODEL_IMPORTS, "hf_kg.evaluate('zh', '{data}')", "evaluate zh {data}"),
    "extract": (100, MODEL_IMPORTS, "hf_kg.write(hf_kg.extract('{data}'), '{out}')", "extract {data} -o {out}"),
    "build": (100, MODEL_IMPORTS, "hf_kg.build('{data}', '{out}')", "build {data} -o {out}"),
    "build --annotated": (
        500,
        "",
        "hf_kg.build('{data}', '{out}', annotated=True)",
        "build {data} --annotated -o {graph}",
    ),
    "query": (500, "", "hf_kg.Graph('{graph}').query(relation='主演')", "query {graph} --relation 主演"),
    "suggest": (500, MODEL_IMPORTS, "hf_kg.Graph('{graph}').suggest()", "suggest {graph}"),
    "export": (500, "", "hf_kg.Graph('{graph}').export('turtle', '{out}')", "export {graph} --to turtle -o {out}"),
}
SCRIPT_TEMPLATE = """
import time, warnings, hf_kg.formats, hf_kg.graph
{imports}
warnings.simplefilter("ignore")
start_time = time.perf_counter()
{call}
print(time.perf_counter() - start_time)
"""


def write_sample(documents: list[hf_kg.Document], document_count: int, directory: Path) -> Path:
    hf_kg.write(islice(cycle(documents), document_count), path := directory / f"{document_count}.jsonl")
    return path


def time_workflows(documents: list[hf_kg.Document], directory: Path) -> None:
    print_header("Workflow", "Documents", "Python, s", "Command, s", "Command's peak memory, MB")
    for name, (base_sample_size, imports, call, command) in WORKFLOWS.items():
        results = []
        for sample_size in (base_sample_size, 10 * base_sample_size):
            sample_path = write_sample(documents, sample_size, directory)
            paths = {"data": sample_path, "graph": directory / f"graph-{sample_size}"}
            api_output, cli_output = (Path(tempfile.mkdtemp(dir=directory), "output.txt") for _ in range(2))
            script = SCRIPT_TEMPLATE.format(imports=imports, call=call.format(out=api_output, **paths))
            api_process = measure_process("-c", script)
            cli_process = measure_process("-m", "hf_kg.cli", *command.format(out=cli_output, **paths).split())
            times = f"{float(api_process.stdout):.2f}", f"{cli_process.seconds:.2f}"
            results.append((f"{sample_size:,}", *times, f"{cli_process.peak_megabytes:,.0f}"))
        print_row(name, *map(" → ".join, zip(*results, strict=True)))
    print_header("Start-up", "Seconds")
    print_row("`hf-kg --help`", f"{measure_process('-m', 'hf_kg.cli', '--help').seconds:.2f}")
    print_row('`python -c "import torch"`', f"{measure_process('-c', 'import torch').seconds:.2f}")


def measure_memory(documents: list[hf_kg.Document], directory: Path) -> None:
    print_header("Documents", "Seconds", "Peak memory, MB")
    for document_count in (1_000, 10_000):
        sample_path = write_sample(documents, document_count, directory)
        measurement = measure_process("-m", "hf_kg.cli", "extract", sample_path, "-o", directory / "extracted.jsonl")
        print_row(f"{document_count:,}", f"{measurement.seconds:.0f}", f"{measurement.peak_megabytes:,.0f}")


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("data", help="at least 5,000 Chinese documents with relations")
    parser.add_argument("--memory", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        (measure_memory if arguments.memory else time_workflows)(hf_kg.read(arguments.data), Path(directory))

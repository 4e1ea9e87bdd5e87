"""Each page's `hf-kg` commands and Python snippets run in order, on tiny encoders and synthetic corpora."""

import re
import shlex
import shutil
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest

import hf_kg
from hf_kg.formats.triples import write_triples
from hf_kg.hub import locations
from hf_kg.training import defaults, loop
from tests import toy
from tests.chat_server import annotate_first_words, serve_chat
from tests.hub_tagger import save_tagger

ROOT = Path(__file__).parents[1]
MANUAL_PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")])
MODEL_CARDS = sorted([*ROOT.glob("model_cards/**/*.md"), *ROOT.glob("hf_kg/hub/starters/*/README.md")])
MARKED_PAIRS_TSV = (
    "Cause-Effect(e2,e1)\tThe <e1>smoke</e1> of a <e2>fire</e2>.\nOther\tA <e1>cup</e1> by a <e2>door</e2>.\n"
)


def get_page_name(page):
    return str(page.relative_to(ROOT))


def iter_steps(page):
    """Yield each command's arguments and each snippet's source, except those that serve, upload or connect."""
    for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if language == "python":
            yield from [] if re.search(r"push_to_hub|Client\(|neo4j://", block) else [block]
            continue
        for line in block.replace("\\\n", " ").splitlines():
            match = re.search(r"^(\.venv/bin/)?hf-kg ([^&]*)", line)
            if match and not re.search("hf-kg demo|--push|://", line):
                yield shlex.split(match[2], comments=True)


@pytest.fixture
def working_directory(tmp_path, monkeypatch, tiny_encoder, toy_extractor):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    for language in defaults.DEFAULT_ENCODERS:
        monkeypatch.setitem(defaults.DEFAULT_ENCODERS, language, tiny_encoder)
    initialize = loop._Trainer.__init__

    def initialize_with_one_epoch(self, task, *args, **kwargs):
        task.recipe = replace(task.recipe, epochs=1)
        initialize(self, task, *args, **kwargs)

    monkeypatch.setattr(loop._Trainer, "__init__", initialize_with_one_epoch)
    hf_kg.build("examples/traffic/judgments.jsonl", "graph", annotated=True)
    document = toy.make_document("岑澜出生于雾岭。", [("岑澜", "人物"), ("雾岭", "地点")], [(0, "出生地", 1)])
    hf_kg.write([document], "people.jsonl")
    hf_kg.train(train="people.jsonl", output="chinese")
    monkeypatch.setitem(locations.STARTERS, "zh", tmp_path / "chinese")
    monkeypatch.setitem(locations.STARTERS, "en", Path(toy_extractor))
    monkeypatch.setitem(locations.STARTERS, "dslim/bert-base-NER", save_tagger(tmp_path / "hub-tagger"))
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "datasets-cache")

    for split in ("train", "test"):
        for corpus in ("resume-ner", "conll04"):
            hf_kg.write(toy.make_documents(), f"data/{corpus}/{split}.jsonl")
        Path("data/semeval2010-task8").mkdir(exist_ok=True)
        Path(f"data/semeval2010-task8/{split}.tsv").write_text(MARKED_PAIRS_TSV)
    hf_kg.write(toy.make_documents()[:4], "data/conll04/validation.jsonl")
    triples = list(product(["virus", "fungus", *"abcd"], ["causes"], ["disease_or_syndrome", *"efgh"]))
    write_triples(triples[2:], "data/kg-umls/train.tsv")
    write_triples(triples[:2], "data/kg-umls/test.tsv")
    write_triples([("prion", "causes", "e")], "more.tsv")
    shutil.copy("examples/reviews.jsonl", "doccano_ext.jsonl")
    Path("doccano_cls.jsonl").write_text('{"text": "很好", "label": ["正向"]}\n' * 10, "utf-8")
    with serve_chat(annotate_first_words) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
        monkeypatch.setenv("HF_KG_LLM_CACHE", str(tmp_path / "answers.sqlite"))
        yield


@pytest.mark.filterwarnings("ignore::hf_kg.errors.InputWarning")
@pytest.mark.parametrize("page", [page for page in MANUAL_PAGES if any(iter_steps(page))], ids=get_page_name)
def test_commands_and_snippets_run(page, working_directory, cli):
    namespace = {}
    for step in iter_steps(page):
        if isinstance(step, str):
            exec(compile(step, get_page_name(page), "exec"), namespace)
        else:
            result = cli(*step)
            assert result.code == 0, (step, result.err)


@pytest.mark.parametrize("page", MANUAL_PAGES + MODEL_CARDS, ids=get_page_name)
def test_relative_links_and_anchors_exist(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

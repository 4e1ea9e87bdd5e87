"""The inputs of the example buttons. The people and companies are fictional."""

import atexit
import random
import shutil
import tempfile
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from hf_kg.document import Document, Entity, Relation
from hf_kg.formats import write

GRAPH_LANGUAGES = {"Example graph": "en", "示例图谱": "zh"}

TEXTS = {
    "en": {
        "A publisher": "Orla Venn (born 4 March 1971) is a British publisher. She was born in Leeds, England, and "
        "studied at the University of Toronto. In 2004 Venn founded Quillmark Press, a publishing company "
        "headquartered in Toronto, Canada. She is married to the novelist Dario Quell.",
        "A novelist": "Dario Quell (born 9 June 1968 in Halifax, Canada) is a Canadian novelist. He graduated from "
        "the University of Toronto. His best-known novel, The Salt Ledger, was published by Quillmark Press in 2011.",
        "A film": "Harbour Lights Out is a 2016 Canadian drama film directed by Ilse Maranth and starring Tamsin "
        "Roake and Newt Farrow. It is based on the novel The Salt Ledger by Dario Quell. The film was produced by "
        "Corvane Pictures, a company based in Toronto.",
    },
    "zh": {
        "电影": "《雾岭来信》是由邵屿执导，岑澜、林远舟主演的剧情片。《雾岭来信》由青禾影业有限公司出品。",
        "人物": "岑澜，1988年出生于杭州，毕业于浙江大学。岑澜的丈夫是导演邵屿。",
        "公司": "青禾影业有限公司成立于1998年，总部位于苏州。沈望川是青禾影业有限公司的董事长。",
    },
}
MARKED_PAIRS = {
    "A birthplace": "<e1>Orla Venn</e1> is a British publisher who was born in <e2>Leeds</e2>, England.",
    "A head office": "<e1>Quillmark Press</e1> is a publishing company headquartered in <e2>Toronto</e2>.",
    "A degree": "<e1>Dario Quell</e1> is a novelist who graduated from the <e2>University of Toronto</e2>.",
    "主演": "《<e1>雾岭来信</e1>》是由邵屿执导，<e2>岑澜</e2>主演的剧情片。",
    "母校": "<e1>岑澜</e1>出生于杭州，毕业于<e2>浙江大学</e2>。",
}
SCHEMAS = {
    "People and companies": """person:
  $description: A named human being
  founded:
    $tail: company
  born in:
    $tail: city
company:
  $description: A business, such as a publisher or a studio
""",
    "事故": """事故:
  $description: 表示事故的词，如相撞、起火
  时间:
  地点:
  死亡人数:
""",
}
QUESTIONS = {
    "Where does Orla Venn work?": ["Example graph", "Where does Orla Venn work?"],
    "青禾堂的总部在哪里？": ["示例图谱", "青禾堂的总部在哪里？"],
}
LINK_QUERIES = {
    "The likeliest edges": ["Example graph", "", "", ""],
    "Who else lives in Leeds?": ["Example graph", "", "lives in", "Leeds"],
    "还有谁住在苏州？": ["示例图谱", "", "居住地", "苏州"],
}
"""The graph title, head, relation and tail of each example of the Links tab."""


class _StaffVocabulary(NamedTuple):
    """The strings of a generated staff list. Lists are comma-separated, and a template is ``relation: sentence``."""

    given_names: str
    surnames: str
    name_format: str
    companies: str
    cities: str
    labels: str
    templates: tuple[str, str, str]


_VOCABULARIES = {
    "en": _StaffVocabulary(
        "Orla,Tamsin,Dario,Ilse,Newt,Hanne,Piet,Maeve",
        "Venn,Roake,Quell,Maranth,Farrow,Oakhurst",
        "{0} {1}",
        "Quillmark Press,Corvane Shipping,Brindle Institute,Larkspur Mills,Ostrel Bank,Fennick Glass",
        "Leeds,Rotterdam,Halifax,Bergen,Toronto,Cork",
        "person,organisation,place",
        ("works for: {} works for {}.", "based in: {} has its head office in {}.", "lives in: {} lives in {}."),
    ),
    "zh": _StaffVocabulary(
        "听澜,屿,远舟,知秋,望川,若衡,星野,雨棠",
        "岑,邵,林,白,沈,陆",
        "{1}{0}",
        "青禾堂,沙湾航运,长风书局,云杉银行,澄江玻璃,北辰研究所",
        "苏州,宁波,成都,厦门,青岛,昆明",
        "人物,机构,地点",
        ("任职于: {}任职于{}。", "总部位于: {}的总部设在{}。", "居住地: {}住在{}。"),
    ),
}


def write_articles() -> dict[str, list[str]]:
    """Write the example texts to files. Return the paths by title, one list for each language."""
    paths: dict[str, list[str]] = {}
    for language, title in (("en", "Three short articles"), ("zh", "三篇短文")):
        for stem, text in TEXTS[language].items():
            (path := _get_temporary_directory() / f"{stem}.txt").write_text(text, encoding="utf-8")
            paths.setdefault(title, []).append(str(path))
    return paths


def write_doccano_exports() -> dict[str, str]:
    """Write doccano exports with a misspelled label and an unlabelled record. Return their paths by title."""
    paths = {}
    for language, title in (("en", "A staff directory"), ("zh", "员工名录")):
        documents = _generate_staff_documents(language)
        documents[7].entities[0].label += "s" if language == "en" else "名"
        documents[20].entities, documents[20].relations = [], []
        write(documents, path := _get_temporary_directory() / f"export-{language}.jsonl", "doccano")
        paths[title] = str(path)
    return paths


def write_graph_documents(language: str, directory: Path) -> Path:
    """Write enough annotated documents for a graph to fit suggestions on, and return the file's path."""
    write(_generate_staff_documents(language), path := directory / f"directory-{language}.jsonl")
    return path


def _generate_staff_documents(language: str) -> list[Document]:
    """Each person lives in the employer's city. About 20% of those statements are omitted, as links to predict."""
    vocabulary, rng = _VOCABULARIES[language], random.Random(0)
    person_label, company_label, city_label = vocabulary.labels.split(",")
    works_for, based_in, lives_in = vocabulary.templates
    offices = list(zip(vocabulary.companies.split(","), vocabulary.cities.split(","), strict=True))
    documents = [_fill_template(based_in, (company, company_label), (city, city_label)) for company, city in offices]
    for name_parts in product(vocabulary.given_names.split(","), vocabulary.surnames.split(",")):
        person, (company, city) = (vocabulary.name_format.format(*name_parts), person_label), rng.choice(offices)
        documents.append(_fill_template(works_for, person, (company, company_label)))
        if rng.random() < 0.8:
            documents.append(_fill_template(lives_in, person, (city, city_label)))
    for document_id, document in enumerate(documents, 1):
        document.id = document_id
    return documents


def _fill_template(template: str, *mentions: tuple[str, str]) -> Document:
    """Return the document for ``template`` and the ``(name, label)`` of its head and tail."""
    relation, sentence = template.split(": ")
    text = sentence.format(*(name for name, _ in mentions))
    entities = [Entity(text.index(name), text.index(name) + len(name), label) for name, label in mentions]
    return Document(text, entities, [Relation(0, 1, relation)])


@cache
def _get_temporary_directory() -> Path:
    directory = tempfile.mkdtemp(prefix="hf-kg-examples-")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return Path(directory)

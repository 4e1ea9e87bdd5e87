from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from hf_kg.document import Document, Entity, Relation
from hf_kg.formats.uie_prompts import Prompter, build_class_answer
from hf_kg.schema import Schema, format_class_prompt


@given(st.lists(st.text("相关不,[]", min_size=1, max_size=3), min_size=1, max_size=4, unique=True))
def test_class_answer_offsets_locate_each_option_in_the_prompt(options):
    prompt = format_class_prompt(options, "相关") + "\0"
    answers = [build_class_answer(option, options) for option in options]
    assert [prompt[answer["start"] : answer["end"]] for answer in answers] == options
    assert all(left["end"] < right["start"] for left, right in pairwise(answers))
    assert Schema(prompt[:-1]).options == options


def test_cluster_relation_gives_a_prompt_for_each_head_text():
    mentions = [Entity(0, 2, "人物", cluster=0), Entity(5, 7, "人物", cluster=0), Entity(9, 11, "地点", cluster=1)]
    document = Document("岑澜来了，老岑生于雾岭", mentions, [Relation(0, 2, "出生地", between="clusters")])
    examples = Prompter([document]).sampled([0], negative_ratio=5, seed=1000)
    actual = {example.prompt: len(example.answers) for example in examples}
    assert actual == {"人物": 2, "地点": 1, "岑澜的出生地": 1, "老岑的出生地": 1, "雾岭的出生地": 0}


def test_options_default_to_the_classes_in_the_data():
    documents = [Document("好", classes=["正向"]), Document("差", classes=["负向"]), Document("嗯")]
    actual = [(example.prompt, len(example.answers)) for example in Prompter(documents).generate_all(range(3))]
    assert actual == [("情感倾向[正向,负向]", answer_count) for answer_count in (1, 1, 0)]

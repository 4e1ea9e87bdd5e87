import json

import numpy as np
import pytest

SPLITS = ("train", "dev", "test")


def read_json_lines(path):
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def make_records(record_count):
    return [{"text": f"岑澜{index}", "label": [[0, 2, "人物"]]} for index in range(record_count)]


def make_relation_record(text, spans, relation_tuples):
    entities = [
        {"id": index, "start_offset": start, "end_offset": end, "label": label}
        for index, (start, end, label) in enumerate(spans)
    ]
    relations = [
        {"id": index, "from_id": head, "to_id": tail, "type": label}
        for index, (head, tail, label) in enumerate(relation_tuples)
    ]
    return {"text": text, "entities": entities, "relations": relations}


def get_answers(examples):
    return {example["prompt"]: [answer["text"] for answer in example["result_list"]] for example in examples}


@pytest.fixture
def convert(cli, tmp_path):
    """Return a function that converts records. Its result includes each split's examples and record indices."""

    def run_converter(records, flags=""):
        export, directory = tmp_path / "export.jsonl", tmp_path / "data"
        export.write_text("".join(json.dumps(record) + "\n" for record in records))
        result = cli("doccano", "--doccano_file", export, *flags.split(), "--save_dir", directory)
        if result.code == 0:
            result.train, result.dev, result.test = (read_json_lines(directory / f"{split}.txt") for split in SPLITS)
            result.indices = [read_json_lines(directory / "sample_index.json")[0][f"{split}_ids"] for split in SPLITS]
        return result

    return run_converter


@pytest.mark.parametrize(
    ("record_count", "fractions", "expected_sizes"),
    [
        (10, "0.7 0.2 0.1", [7, 2, 1]),
        (5, "0.8 0.1 0.1", [3, 1, 1]),
        (3, "0.8 0.1 0.1", [1, 1, 1]),
        (5, "0.8 0.2 0", [4, 1, 0]),
        (5, "", [5, 0, 0]),
    ],
)
def test_split_sizes_are_exact_and_no_requested_split_is_empty(convert, record_count, fractions, expected_sizes):
    result = convert(make_records(record_count), f"--splits {fractions}")
    assert [len(result.train), len(result.dev), len(result.test)] == expected_sizes
    assert list(map(len, result.indices)) == expected_sizes


def test_too_few_records_warn_of_an_empty_split(convert):
    result = convert(make_records(2))
    assert list(map(len, result.indices)) == [1, 1, 0]
    assert "test.txt will be empty" in result.err


def test_seed_gives_reproducible_files_in_numpy_permutation_order(convert):
    first_result, second_result = (convert(make_records(20), "--seed 7") for _ in range(2))
    assert vars(first_result) == vars(second_result)
    np.random.seed(7)
    assert [index for split in first_result.indices for index in split] == np.random.permutation(20).tolist()


def test_shuffling_can_be_disabled(convert):
    result = convert(make_records(20), "--is_shuffle False")
    assert [example["content"] for example in result.train + result.dev + result.test] == [
        record["text"] for record in make_records(20)
    ]


def test_dev_split_has_a_prompt_for_every_label(convert):
    records = [
        {"text": "头痛服两片", "label": [[0, 2, "症状"], [3, 5, "剂量"]]},
        {"text": "服用岚舒片", "label": [[2, 5, "药物"]]},
    ]
    result = convert(records, "--splits 0.5 0.5 0 --is_shuffle False --negative_ratio 0")
    assert get_answers(result.dev) == {"药物": ["岚舒片"], "症状": [], "剂量": []}
    assert get_answers(result.train) == {"症状": ["头痛"], "剂量": ["两片"]}


def test_negatives_are_counted_by_type_and_prefer_subjects_in_the_document(convert):
    records = [
        make_relation_record("岑澜生于雾岭", [(0, 2, "人物"), (4, 6, "地点")], [(0, 1, "出生地")]),
        make_relation_record("邵屿任职沙湾", [(0, 2, "人物"), (4, 6, "地点")], [(0, 1, "任职")]),
    ]
    result = convert(records, "--splits 1 0 0 --negative_ratio 2")
    negatives = {example["prompt"] for example in result.train if not example["result_list"]}
    assert negatives == {"雾岭的出生地", "岑澜的任职", "沙湾的任职", "邵屿的出生地"}
    assert "8 negative (absent subject 4, other predicate 2, reversed 2)" in convert(records, "--splits 1 0 0").out
    assert "absent subject" not in convert(records, "--splits 0.5 0.5 0").out


def test_no_prompt_is_both_positive_and_negative(convert):
    spans = [(0, 2, "人物"), (3, 5, "人物")]
    records = [
        make_relation_record("岑澜与邵屿结婚", spans, relation_tuples)
        for relation_tuples in ([(0, 1, "配偶"), (1, 0, "配偶")], [(0, 1, "配偶")])
    ]
    result = convert(records, "--splits 1 0 0 --negative_ratio -1")
    assert get_answers(result.train) == {"人物": ["岑澜", "邵屿"], "岑澜的配偶": ["邵屿"], "邵屿的配偶": ["岑澜"]}
    assert all(example["result_list"] for example in result.train)


def test_unannotated_records_respect_the_negative_ratio(convert):
    records = make_records(2) + [{"text": f"天晴{index}", "label": []} for index in range(9)]
    result = convert(records, "--splits 1 0 0 --negative_ratio 2")
    assert sum(not example["result_list"] for example in result.train) == 4
    assert "9 of 11 records have no spans" in result.err


def test_class_answer_has_the_offsets_of_its_option(convert):
    flags = "--task_type cls --options 相关 不相关 --prompt_prefix 相关性 --splits 1 0 0"
    records = [{"text": "岚舒片有效", "label": ["相关"]}, {"text": "天晴", "label": ["存疑"]}]
    (example,) = convert(records[:1], flags).train
    assert example["prompt"] == "相关性[相关,不相关]"
    assert example["result_list"] == [{"text": "相关", "start": 4 - 11 - 1, "end": 6 - 11 - 1}]
    assert "export.jsonl:2: the class '存疑' is not among the options" in convert(records, flags).err


@pytest.mark.parametrize(("label", "flags"), [("评价维度##负向", ""), ("评价维度@负向", "--separator @")])
def test_span_classes_become_classification_prompts(convert, label, flags):
    result = convert([{"text": "汤很咸", "label": [[0, 1, label]]}], f"--splits 1 0 0 {flags}")
    assert get_answers(result.train) == {"评价维度": ["汤"], "汤的情感倾向[正向,负向]": ["负向"]}


def test_schema_lang_en_gives_english_prompts(convert):
    record = make_relation_record(
        "Orla joined Quillmark", [(0, 4, "Person##kind"), (12, 21, "Firm")], [(0, 1, "employer")]
    )
    result = convert([record], "--schema_lang en --prompt_prefix Mood --options kind cross --splits 0 1 0")
    assert list(get_answers(result.dev)) == ["Person", "Firm", "employer of Orla", "Mood of Orla[kind,cross]"]


def test_subjects_with_equal_text_warn_of_a_collision(convert):
    spans = [(1, 3, "人物"), (5, 7, "地点"), (9, 11, "人物"), (13, 15, "地点")]
    result = convert(
        [make_relation_record("老岑澜生于雾岭，小岑澜生于沙湾", spans, [(0, 1, "出生地"), (2, 3, "出生地")])],
        "--splits",
    )
    assert get_answers(result.train)["岑澜的出生地"] == ["雾岭", "沙湾"]
    assert "collision" in result.err
    assert "export.jsonl:1 (岑澜, 出生地)" in result.err


def test_repeated_texts_across_splits_are_reported(convert):
    assert "2 dev and test records repeat a training text" in convert(make_records(1) * 10).err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--splits 0.8 0.1", "three fractions"),
        ("--splits 0.8 0.2 0.1", "a sum of 1"),
        ("--splits 1.5 -0.5 0", "three fractions"),
        ("--splits nan 0 1", "three fractions"),
        ("--seed -1", "seed"),
        ("--negative_ratio -2", "negative ratio"),
        ("--is_shuffle maybe", "neither True nor False"),
        ("--task_type cls", "use --task_type ext"),
        ("--ratio 3", "unrecognized"),
    ],
)
def test_invalid_flags_raise_an_error_and_write_nothing(convert, tmp_path, flags, message):
    result = convert(make_records(5), flags)
    assert result.code != 0
    assert message in result.err
    assert not (tmp_path / "data").exists()


def test_input_file_is_never_overwritten(cli, tmp_path):
    (tmp_path / "train.txt").write_text(export := "\n".join(map(json.dumps, make_records(5))))
    assert "overwritten" in cli("doccano", "--doccano_file", tmp_path / "train.txt", "--save_dir", tmp_path).err
    assert (tmp_path / "train.txt").read_text() == export


def test_output_matches_the_reference_conversion(cli, corpora, tmp_path):
    reference_directory = corpora / "doccano-medical"
    export_path = reference_directory / "doccano_ext.json"
    cli("doccano", "--doccano_file", export_path, "--save_dir", tmp_path, "--splits", 0.8, 0.15, 0.05)
    assert read_json_lines(tmp_path / "sample_index.json") == read_json_lines(reference_directory / "sample_index.json")
    for split in SPLITS:
        actual, expected = (
            sorted(
                json.dumps(example) for example in read_json_lines(directory / f"{split}.txt") if example["result_list"]
            )
            for directory in (tmp_path, reference_directory)
        )
        assert actual == expected

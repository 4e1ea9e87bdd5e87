import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import hf_kg
from hf_kg.nn.cpu.threads import parallel_map
from tests import toy


@pytest.fixture
def three_threads():
    thread_count = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(thread_count)


def test_workers_are_concurrent_and_single_threaded_without_affecting_other_threads(three_threads):
    barrier = threading.Barrier(3, timeout=30)

    def get_thread_count(item):
        barrier.wait()
        return item, torch.get_num_threads()

    assert list(parallel_map(get_thread_count, range(6))) == [(item, 1) for item in range(6)]
    with ThreadPoolExecutor() as pool:
        assert torch.get_num_threads() == pool.submit(torch.get_num_threads).result() == 3


def test_few_items_run_with_all_threads(three_threads):
    assert list(parallel_map(lambda _: torch.get_num_threads(), range(2))) == [3, 3]


def test_worker_exception_propagates(three_threads):
    with pytest.raises(ZeroDivisionError):
        list(parallel_map(lambda item: 1 / item, range(-3, 3)))


def test_pipeline_output_is_independent_of_thread_count(toy_extractor, three_threads):
    def predict_relations():
        documents = hf_kg.pipeline(model=toy_extractor)(toy.make_documents(), exact=True, batch_size=2)
        return [[(edge.head, edge.tail, edge.label) for edge in document.relations] for document in documents]

    multi_threaded = predict_relations()
    torch.set_num_threads(1)
    assert multi_threaded == predict_relations() and sum(map(len, multi_threaded)) >= 33

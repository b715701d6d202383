import os
from contextlib import closing
from copy import copy
from decimal import Decimal
from itertools import count, islice
from operator import call, neg

import pytest

from engine.batch.workers import CHUNK, Workers
from engine.model.errors import RunError


def test_results_keep_the_order_of_the_input():
    numbers = range(CHUNK * 10 + 1)
    assert list(Workers(2).map(neg, numbers)) == [-each for each in numbers]


def test_tuples_of_any_shape_arrive_as_they_were():
    for make in (lambda n: (n, (), Decimal(n).as_tuple()), lambda n: (n,) * (n % 3), lambda n: ((), n) if n % 2 else n):
        items = [*map(make, range(CHUNK + 2))]
        assert [*map(repr, Workers(2).map(copy, items))] == [*map(repr, items)]


def test_only_more_than_one_chunk_goes_to_other_processes():
    assert set(Workers(2).map(call, [os.getpid] * CHUNK)) == {os.getpid()}
    assert os.getpid() not in set(Workers(2).map(call, [os.getpid] * (CHUNK + 1)))


def test_an_endless_input_is_read_only_a_little_ahead():
    numbers = count()
    with closing(Workers(2).map(neg, numbers)) as results:
        assert list(islice(results, 3)) == [0, -1, -2]
    assert next(numbers) <= CHUNK * 5


def test_a_process_that_dies_is_an_error():
    with pytest.raises(RunError, match="stopped unexpectedly"):
        list(Workers(2).map(os._exit, [1] * CHUNK * 2))

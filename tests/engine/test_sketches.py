"""Ids, the index and the mergeable records, against plain Python."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opelint.engine.index import Index
from opelint.engine.sketches import Distinct, Largest, Moments
from opelint.inputs.hashing import mix
from opelint.inputs.ids import MISSING, id_codes, optional_codes

CODES = st.lists(st.integers(-5, 40) | st.integers(-(2**63), 2**63 - 1), max_size=300)


@settings(max_examples=200)
@given(CODES, CODES)
def test_the_index_numbers_like_a_dictionary(codes, others):
    expected = {code: number for number, code in enumerate(dict.fromkeys(codes))}
    index, numbers = Index.of(np.array(codes, dtype=np.int64))
    assert numbers.tolist() == [expected[code] for code in codes]
    assert index.firsts.tolist() == [codes.index(code) for code in expected]
    asked = codes + others
    assert index.find(np.array(asked, dtype=np.int64)).tolist() == [
        expected.get(c, -1) for c in asked
    ]


@pytest.mark.parametrize("spread", [1, 10**12])
def test_a_large_index_keeps_the_first_of_each_code(spread):
    codes = np.random.default_rng(0).integers(100_000, size=300_000) * spread
    index, numbers = Index.of(codes)
    assert np.array_equal(index.firsts, np.sort(np.unique(codes, return_index=True)[1]))
    assert np.array_equal(index.keys[numbers], codes)
    assert np.array_equal(index.find(codes), numbers)


def test_ids_compare_by_value():
    sevens = [[7], [7.0], ["7"], [" 7 "], ["7.0"], ["7.00"], pl.Series(["7"], dtype=pl.Categorical)]
    assert {id_codes(pl.Series(ids))[0] for ids in sevens} == {7}
    assert id_codes(pl.Series([7.0, 7.5])).tolist() == id_codes(pl.Series(["7", "7.5"])).tolist()
    assert id_codes(pl.Series([True])) == id_codes(pl.Series(["TRUE"])) == 1
    assert (
        id_codes(pl.Series([2**64 - 1, 7], dtype=pl.UInt64)).tolist()
        == id_codes(pl.Series([str(2**64 - 1), "7"])).tolist()
    )
    assert len(set(id_codes(pl.Series(["7", "007", "+7", "70", "7a", "1.10", "1.1"])))) == 7
    assert (
        set(id_codes(pl.Series([None, "", " "]))) == set(id_codes(pl.Series([np.nan]))) == {MISSING}
    )


def test_words_for_nothing_are_missing_only_where_an_id_is_optional():
    words = pl.Series(["NA", "NULL", "None", "nan"])
    assert set(optional_codes(words)) == {MISSING}
    assert len(set(id_codes(words)) - {MISSING}) == 4


def test_a_large_whole_float_is_one_id_beside_fractions():
    assert id_codes(pl.Series([1e17, 0.5]))[0] == 10**17


@given(st.lists(st.text("abcé€\0", min_size=1, max_size=40), min_size=1, max_size=30))
def test_a_texts_code_does_not_depend_on_its_neighbours(texts):
    together = id_codes(pl.Series(texts)).tolist()
    assert together == [id_codes(pl.Series([text]))[0] for text in texts]
    assert len(set(together)) == len(set(texts))
    many = pl.Series(texts + [f"id-{number}" for number in range(1_000)])
    assert id_codes(many)[: len(texts)].tolist() == together


def test_the_scrambler_is_splitmix64():
    # The first output of the published generator, from the seed 0.
    assert mix(np.array([0]))[0] == 0xE220A8397B1DCDAF


@given(st.integers(0, 2**32), st.integers(0, 200))
def test_moments_merge(seed, cut):
    random = np.random.default_rng(seed)
    values, weights = 1e4 + random.lognormal(size=200), random.uniform(1, 9, 200)
    merged = Moments.of(values[:cut], weights[:cut]) + Moments.of(values[cut:], weights[cut:])
    deviations = values - np.average(values, weights=weights)
    expected = [weights @ deviations**power for power in (2, 3, 4)]
    assert [merged.m2, merged.m3, merged.m4] == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(("distinct", "error"), [(5_000, 0), (200_000, 0.04)])
def test_units_are_counted(distinct, error):
    hashes = mix(np.arange(400_000) % distinct)
    merged = Distinct.of(hashes[:150_000], 8_193) + Distinct.of(hashes[150_000:], 8_193)
    assert merged.count == pytest.approx(distinct, rel=error)


@given(st.integers(0, 2**32), st.integers(1, 300), st.sampled_from([2, 50, 10**6]), st.booleans())
def test_the_largest_values_are_kept(seed, keep, distinct, mislead):
    values = np.random.default_rng(seed).integers(distinct, size=5_000).astype(float)
    values[::64] += mislead * 10**7 * np.arange(79)
    merged = Largest(values[:4_000], keep) + Largest(values[4_000:], keep)
    assert sorted(merged.values) == sorted(values)[-keep:]


@pytest.mark.parametrize("longest", [1, 3, 40])
def test_runs_of_ids_are_coded_and_numbered_as_single_ones_are(longest):
    random = np.random.default_rng(longest)
    spellings = pl.Series(
        ["7", " 7", "7.0", "007", None, "", "é", "e\u0301", "a-long-id-of-some-kind"]
    )
    chosen = random.integers(len(spellings), size=6_000).repeat(
        random.integers(longest, size=6_000) + 1
    )
    codes = id_codes(spellings.gather(chosen))
    assert np.array_equal(codes, id_codes(spellings)[chosen])
    index, numbers = Index.of(codes)
    first_seen = list(dict.fromkeys(codes.tolist()))
    assert index.keys.tolist() == first_seen == codes[index.firsts].tolist()
    assert np.array_equal(index.keys[numbers], codes)

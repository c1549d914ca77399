"""Reading a provider's errors, and what the gateway remembers of them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rerunner.gateway.delays import Delays, Wait
from rerunner.gateway.failures import Failure, failure_in
from rerunner.gateway.usage import Meter
from tests.support.faulty_provider import ERRORS

CAUSES = {
    "transient": {"rate-limit", "overloaded"},
    "account": {"bad-key", "no-credit", "spend-cap", "proxy-budget"},
    "overflow": {"overflow", "llama-overflow"},
    "rejected": {"400", "404", "forbidden", "proxy-bad-key", "proxy-bad-model"},
}
OVERFLOW, BUSY = Failure(400, "prompt is too long"), Failure(529, "Overloaded")


@pytest.mark.parametrize("protocol", ERRORS)
def test_an_error_is_known_without_its_http_status(protocol):
    found = {name: failure_in(ERRORS[protocol][name][1]).cause for names in CAUSES.values() for name in names}
    expected = {name: cause for cause, names in CAUSES.items() for name in names}
    # Google has no type of its own for this one.
    assert found == expected | ({"no-credit": "rejected"} if protocol == "gemini" else {})


def test_a_rate_limit_on_tokens_is_no_overflow():
    assert Failure(429, "The prompt is too long for your tokens per minute.").cause == "transient"


KEYS = st.sampled_from(["error", "type", "code", "status", "message", "details", "violations", "reason"])
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=5) | st.sampled_from(["error", "api_error", "429"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@given(st.dictionaries(KEYS, VALUES))
def test_any_document_is_no_error_or_one_with_a_status_and_words(document):
    failure = failure_in(document)
    assert failure or not document.get("error")
    assert not failure or (400 <= failure.status < 600 and failure.message and failure.cause in CAUSES)


def test_an_answer_on_the_side_does_not_hide_a_failed_turn():
    meter = Meter()
    meter.failed(BUSY, Wait(), is_turn=True, conversation=1)
    meter.answered(Wait(), is_turn=False, conversation=2)
    assert (meter.usage().failure, meter.usage().failed_on_the_side) == (BUSY, False)


def test_an_overflow_is_the_providers_fault_if_it_fails_the_compaction():
    meter = Meter()
    meter.failed(OVERFLOW, Wait(), is_turn=True, conversation=1)
    meter.failed(BUSY, Wait(), is_turn=False, conversation=2)
    assert meter.usage().failure == BUSY
    meter.answered(Wait(), is_turn=False, conversation=2)
    assert meter.usage().failure == OVERFLOW
    meter.answered(Wait(), is_turn=True, conversation=3)
    assert meter.usage().failure is None


@pytest.mark.parametrize(
    ("delays", "lost_s"),
    [
        (Delays(silences_s=(50, 50), waiting_s=(45,)), 0),
        (Delays(silences_s=(2, 90)), 90),
        (Delays(silences_s=(2, 3), waiting_s=(20,)), 20),
        (Delays(retrying_s=7, waiting_s=(0.5,)), 7),
    ],
)
def test_a_steady_slow_model_costs_nothing_and_a_stall_does(delays, lost_s):
    assert delays.lost_s(stall_s=60) == lost_s

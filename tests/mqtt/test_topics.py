import re

from hypothesis import given, settings
from hypothesis import strategies as st

from edgeadapt.daemon.mqtt.topics import topic_level

names = st.text(st.sampled_from("ab-_ /#+$\n\0é左"), min_size=1, max_size=4) | st.text(min_size=1)


def test_a_plain_name_is_kept():
    assert topic_level("left_arm-2") == "left_arm-2"


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.sets(names, min_size=2, max_size=20))
def test_any_names_give_safe_and_distinct_levels(distinct_names):
    levels = {topic_level(name) for name in distinct_names}
    assert len(levels) == len(distinct_names)
    assert all(re.fullmatch("[A-Za-z0-9_-]+", level) for level in levels)

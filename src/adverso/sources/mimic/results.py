"""A result that comes as a number, as words, or both: `12`, `>60`, `GREATER THAN 10`, `NEG`."""

_SIGN = r"'(?i)^(<=|>=|<|>|≤|≥|=|greater than|less than)?\s*'"
_MASKED = "___"


def result(number: str, words: str) -> tuple[str, str]:
    """SQL for a row's own value, and for the words that are no plain number, which are part of its kind."""
    plain = f"try_cast({words} as double)"
    return f"coalesce({number}, {plain})", f"if({plain} is null, {words}, null)"


def with_results(labels: str) -> str:
    """A query for a table of kinds, with a `value`, `sign` and `text_value` from its `words`."""
    return f"""
    select *, if(value is null, null, operator_of(tidied)) as sign,
           if(value is null, tidied, null) as text_value
    from (select *, {amount("digits")} as value
          from (select *, regexp_replace(tidied, {_SIGN}, '') as digits
                from (select *, nullif(tidy_text(words), '{_MASKED}') as tidied from {labels})))"""


def amount(text: str) -> str:
    """SQL for a number that was typed as free text. Nobody writes three decimals that end in 0, so 25,000 is whole."""
    whole = rf"if(regexp_full_match({text}, '[1-9]\d{{0,2}},\d\d0'), replace({text}, ',', '')::double, null)"
    comma = rf"if(regexp_full_match({text}, '\d{{1,3}}(\.\d{{3}})+,\d+'), comma_number({text}), null)"
    return f"finite(coalesce(try_cast({text} as double), point_number(ungrouped({text})), {whole}, {comma}))"

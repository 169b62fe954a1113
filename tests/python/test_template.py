"""The chat template interpreter gives the bytes that jinja2 gives in transformers' environment."""

import importlib.metadata
import random
import unicodedata

import pytest

from bench import template_check

TOKENS = {"bos_token": "<s>", "eos_token": {"content": "</s>"}}

# trl ships the templates of most open models, each beside a variant for training.
SHIPPED = {
    file.stem: file
    for file in importlib.metadata.files("trl")
    if file.suffix == ".jinja" and not file.stem.endswith("_training")
}
UNSUPPORTED = {"muse_spark", "muse_spark_v2", "muse_spark_v3"}

VARIABLES = {
    "s": " Héllo, 世界!\u3000",
    "e": "",
    "n": -7,
    "f": 2.5,
    "z": None,
    "ids": [3, 0, 12],
    "words": ["b", "A", "c", "a"],
    "d": {"b": 1, "a": [True, None, 1e-7], "C": {}, "items": 2},
    "people": [{"name": "Zoë", "age": 30}, {"name": "al", "age": 4}, {"name": "Bo"}],
}

EXPRESSIONS = r"""
1 + 2 * 3 - 4, 7 // 2, n // 2, n % 3, 7 % -3, 7 / 2, f * 2, f // 2, -f, +n, 1_000, 1e3, 1.5E-7, 1e16
1 ~ 2 * 3 ~ z ~ true ~ missing, 'ab' * 2, 2 * [1], [1] + ids, (1,) + (2,), (), -n | string | length
1 < 2 < 3, 1 < 3 < 2, n == -7.0, 'a' < 'b', 'é' >= 'z', [1, 2] == [1, 2], d == d, ids[0] > 2
1 == true, 'llo' in s, 'x' not in s, e in s, 'a' in d, 12 in ids, 1 in missing, not 'a' in words
e or 'x', s and 1, z or e, 1 if e else 2 if s else 3, ('x' if e) is defined, ids[1] or 'zero'
'a' "b" '\n\t\\\'\"\x41\u00e9\U0001F600\101\q', {'a': {'b': 1}}, {1: 2, 1: 3,}, [1, 2,], "}}"
s[1], s[-2], s[99], s[2:4], s[:-3], s[-3:], s[::-1], s[1::2], s[5:2], s[:s | length - 2]
words[-1], words[9], words[1:], words[::-1], words[3:0:-2], words[1:][::-1][1:], people.0.name
d.b, d['items'], d.missing, d.get('x'), d.get('x', 1), d.get('b'), z.x, s.x, d.C.x is defined
d.keys() | list, d.values() | list, d.items() | list, d | items | list, d | list, d | length
d | tojson, d | tojson(indent=2), d | tojson(sort_keys=true, separators=(',', ':')), ids | tojson
s | tojson(ensure_ascii=false), [[], {}] | tojson(indent=0)
{1: (2, 3), none: 1} | tojson(indent='\t')
s | trim, s | trim(' H'), s.lstrip(), s.rstrip('!界\u3000'), e.strip(), z | trim, s | length
s.split(), s.split('l'), s.split('l', 1), s.split(none, 1), e.split(), e.split(','), s | list
s | replace('l', '世界'), s.replace('l', '', 1), s.replace('世界', '-'), 'aaa'.replace('aa', 'b')
s.startswith(' H'), s.endswith(('x', '\u3000')), e.startswith('a'), '-'.join(words)
'aB' | upper, 'aB'.lower(), 'hI tHERE' | capitalize, s | first, s | last, s | reverse
missing | default(1), z | default(1), z | d(1, true), missing | default, missing | length
'12' | int, ' 3.7' | int, 'x' | int(5), f | int, n | float, 'x' | float, true | int, ids[2] + 1
words | sort, words | sort(reverse=true, case_sensitive=true), people | sort(attribute='name')
d | dictsort, {'x': 2, 'y': 1} | dictsort(by='value'), words | unique | list, ids | max, words | min
words | join, ids | join(', '), people | join('/', attribute='name'), words | reverse | list
words | map('upper') | list, people | map(attribute='age', default=0) | list, z | map('trim') | list
words | map('replace', 'a', s) | list, ids | select | list, ids | reject('gt', 2) | list
people | selectattr('age') | list, people | rejectattr('name', 'in', ['al']) | first
s is string, d is mapping, s is iterable, n is iterable, d is sequence, z is none
missing is undefined
n is number, true is number, true is integer, ids[0] is integer, f is float, 0 is false
true is boolean, n is odd, n is not even
n is divisibleby 7, z is sameas none, 0 is sameas false
1 is in [1], n is lt(0)
range(3) | list, range(5, 0, -2) | list, range(2, 2) | list, dict(a=1), dict(d, b=2), dict(**d)
strftime_now is defined, strftime_now('%Y') | length, tools, documents, bos_token ~ eos_token
""".strip().split("\n")

STATEMENTS = [
    "{% for w in words %}{{ [loop.index, loop.index0, loop.revindex, loop.revindex0, loop.first,"
    " loop.last, loop.length, loop.previtem, loop.nextitem] }}{% endfor %}",
    "{% for k, v in d.items() if k != 'a' %}{{ k }}{{ loop.last }}{% endfor %}",
    "{% for (a, b) in ['xy'] %}{{ b }}{% endfor %}{% for x in e %}1{% else %}2{% endfor %}",
    "{% for x in ids if x > 99 %}1{% else %}2{% endfor %}",
    "{% for x in ids %}{% if x == 0 %}{% continue %}{% elif x > 9 %}{% break %}{% endif %}{{ x }}"
    "{% endfor %}",
    "{% for x in ids %}{% for w in s %}{{ loop.index }}{% endfor %}{{ loop.index }}{% endfor %}",
    "{% set x = 1 %}{% for i in ids %}{{ x }}{% set x = x + 1 %}{{ x }}{% endfor %}{{ x }}{{ i }}",
    "{% if s %}{% set s = 1 %}{% endif %}{% set a, b = 2, 3 %}{{ s + a + b }}",
    "{% set ns = namespace(n=0) %}{% for x in words if ns.n < 2 %}{% set ns.n = ns.n + 1 %}"
    "{% set ns.last = x %}{% endfor %}{{ ns.n }}{{ ns.last }}",
    "{% set a = s * 40 + 'a' %}{% set b = a + 'b' %}{% set c = a + 'c' %}{{ a }}{{ b }}{{ c }}",
    "{% set x | trim | upper %} a{% set y = 1 %} {% endset %}{{ x }}{{ y }}",
    "{% filter replace('a', 'b') %}a{{ words }}{% endfilter %}",
    "{% generation %}{% set x = 1 %}{{ x }}{% endgeneration %}{{ x }}",
    "{% macro m(a, b=a + 1, c=none) %}{{ [a, b, c] }}{% endmacro %}{{ m(1) }}{{ m(c=2, a=3) }}",
    "{% macro m(n) %}{{ n }}{{ m(n - 1) if n }}{% endmacro %}{{ m(20) }}",
    "{% macro m() %}{{ x }}{{ y }}{% endmacro %}{% set x = 1 %}"
    "{% for y in ids %}{% set x = 2 %}{{ m() }}{% endfor %}",
    "a\r\nb\rc{{ 'd\r\ne' }}\n\n",
]

FAILURES = [
    "missing.x",
    "s + 1",
    "s + z",
    "n // 0",
    "z | length",
    "1 in z",
    "s < 1",
    "missing | tojson",
    "s.split('')",
    "range(100001)",
    "raise_exception('no')",
]


def config_of(source):
    return {"chat_template": source, **TOKENS}


def assert_alike(source, inputs):
    config = config_of(source)
    for variables, ours in zip(inputs, template_check.render(config, inputs), strict=True):
        theirs = template_check.reference(config, variables)
        assert theirs is not None, source
        assert ours.get("text", ours) == theirs, (source, variables)


def test_trl_ships_the_main_families():
    assert SHIPPED.keys() >= {
        *("smollm2", "llama3", "llama3_1", "llama3_2", "mistral", "mistral_7b_v0_3"),
        *("qwen2_5", "qwen3", "gemma3", "phi3", "phi3_5", "gptoss"),
    }


@pytest.mark.parametrize("name", sorted(SHIPPED.keys() - UNSUPPORTED))
def test_real_template(name):
    config = config_of(SHIPPED[name].read_text())
    outcome = template_check.compare(config, template_check.conversations())
    assert outcome.different == []
    assert outcome.equal > 0


@pytest.mark.parametrize("name", ["llama3_1", "qwen3"])
def test_long_conversations(name):
    config = config_of(SHIPPED[name].read_text())
    outcome = template_check.compare(config, template_check.long_conversations())
    assert outcome == template_check.Outcome(equal=3)


@pytest.mark.parametrize("name", sorted(UNSUPPORTED))
def test_unsupported_template_is_refused_by_name(name):
    with pytest.raises(ValueError, match='the method "strftime" is not supported'):
        template_check.render(config_of(SHIPPED[name].read_text()), [])


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expression(expression):
    assert_alike("{{ " + expression + " }}", [VARIABLES])


@pytest.mark.parametrize("source", STATEMENTS)
def test_statement(source):
    assert_alike(source, [VARIABLES])


@pytest.mark.parametrize("expression", FAILURES)
def test_both_fail(expression):
    config = config_of("{{ " + expression + " }}")
    assert template_check.reference(config, VARIABLES) is None
    assert "error" in template_check.render(config, [VARIABLES])[0]


def test_white_space_around_tags():
    rng = random.Random(1)

    def piece():
        opening, closing = rng.choice(["", "", "-", "+"]), rng.choice(["", "", "-", "+"])
        tags = [
            f"{{%{opening} set x = 1 {closing}%}}",
            f"{{#{opening} c {closing}#}}",
            f"{{{{{opening} 1 {closing.strip('+')}}}}}",
        ]
        return rng.choice([*tags, " ", "\t", "\n", "\n", "\r\n", "\u00a0", "a"])

    for _ in range(100):
        assert_alike("".join(piece() for _ in range(40)), [{}])


def test_string_operations_on_random_text():
    rng = random.Random(2)

    def text(shortest, longest):
        alphabet = "aab \n\"'\\\x00\x85é\u3000世\u200d😀"
        return "".join(rng.choices(alphabet, k=rng.randint(shortest, longest)))

    inputs = [
        dict(s=text(0, 40), t=text(1, 2), u=text(0, 4), i=rng.randint(-9, 9), j=rng.randint(-9, 9))
        for _ in range(1000)
    ]
    assert_alike(
        "{{ s | tojson, s | trim, s.lstrip(u), s.rstrip(u), s.split(), s.split(none, i),"
        " s.split(t), s.split(t, i), s.replace(t, u), s.replace(t, u, i), s[i:j], s[i], s | length,"
        " t in s, s.startswith(t), s.endswith(t), s < u, t == u }}",
        inputs,
    )


def test_repr_of_every_assigned_character():
    characters = map(chr, range(0x110000))
    text = "".join(c for c in characters if unicodedata.category(c) not in ("Cn", "Cs"))
    config = config_of("{{ [s] }}")
    ours = template_check.render(config, [{"s": text}])[0]["text"]
    assert ours.split("\\") == repr([text]).split("\\")

import pytest

from dail_sql.errors import ModelError
from dail_sql.models import Message
from dail_sql.models.local.chat_template import ChatTemplate

MESSAGES = Message("system", "Rule"), Message("user", "Question")


def render(source):
    return ChatTemplate(source, "<s>", "</s>").render(MESSAGES)


def test_a_generation_tag_is_transparent():
    body = "{%- generation %}{{ message.content }}{% endgeneration -%} "
    assert render("{% for message in messages %}" + body + "{% endfor %}") == "RuleQuestion"


def test_the_prompt_does_not_depend_on_the_date():
    assert render("{{ bos_token }}Date: {{ strftime_now('%d') }}.") == "<s>Date: ."


def test_a_rejected_system_message_joins_the_user_message():
    check = "{% if messages[0].role == 'system' %}{{ raise_exception('No.') }}{% endif %}"
    assert render(check + "{{ messages[0].content }}") == "Rule\n\nQuestion"


def test_a_rejected_prompt_has_the_cause():
    with pytest.raises(ModelError, match="Roles must alternate"):
        render("{{ raise_exception('Roles must alternate') }}")

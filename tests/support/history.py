"""Long histories, written straight to the database."""

from tests.support.postgres import fetch_value
from tests.support.servers import eventually


def wait_until_indexed(persona):
    pending = f"SELECT count(*) FROM {persona.get()['space_name']}.search_index WHERE model IS NULL"
    eventually(lambda: not fetch_value(persona.server.settings["database_url"], pending))


def seed_history(chat, texts):
    """Messages from the user and the persona in turn, a minute apart and a day ago."""
    space = chat.persona.get()["space_name"]
    statement = f"""
        WITH new AS (
            INSERT INTO {space}.facts
                (id, kind, statement, source, confidence, occurred_at, conversation_id, metadata,
                 created_at)
            SELECT md5(random()::text), 'persona.conversation', text,
                   CASE n % 2 WHEN 1 THEN 'user' ELSE 'persona' END, 1,
                   now() - interval '1 day' - (cardinality($1::text[]) - n) * interval '1 minute',
                   $2, '{{}}', now()
            FROM unnest($1::text[]) WITH ORDINALITY AS given (text, n)
            RETURNING seq
        ) INSERT INTO {space}.search_index (fact_seq) SELECT seq FROM new
    """
    fetch_value(chat.server.settings["database_url"], statement, texts, chat.id)

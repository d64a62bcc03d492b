"""Usage by purpose and model, its totals by day, and insights."""

from alembic import op

revision = "0024"
down_revision = "0023"

_ADDED = {
    "purpose": "text NOT NULL DEFAULT ''",
    "model": "text NOT NULL DEFAULT ''",
    "endpoint": "text NOT NULL DEFAULT ''",
    "tier": "integer NOT NULL DEFAULT 0",
    "half_hour": "integer NOT NULL DEFAULT 0",
    "calls": "bigint NOT NULL DEFAULT 0",
    "failed_calls": "bigint NOT NULL DEFAULT 0",
}
_KIND = "day, purpose, model, endpoint, tier, half_hour"


def upgrade() -> None:
    # A call that outlasted its conversation's erasure used to store that id again.
    op.execute("""
        WITH erased AS (
            DELETE FROM offhours.usage AS u WHERE conversation_id <> '' AND NOT EXISTS (
                SELECT FROM offhours.conversations
                WHERE persona_id = u.persona_id AND id = u.conversation_id
            ) RETURNING *
        )
        INSERT INTO offhours.usage AS u (persona_id, conversation_id, day,
            prompt_tokens, completion_tokens, cached_tokens, cache_write_tokens)
        SELECT persona_id, '', day,
            sum(prompt_tokens), sum(completion_tokens), sum(cached_tokens), sum(cache_write_tokens)
        FROM erased GROUP BY persona_id, day
        ON CONFLICT (persona_id, conversation_id, day) DO UPDATE SET
            prompt_tokens = u.prompt_tokens + excluded.prompt_tokens,
            completion_tokens = u.completion_tokens + excluded.completion_tokens,
            cached_tokens = u.cached_tokens + excluded.cached_tokens,
            cache_write_tokens = u.cache_write_tokens + excluded.cache_write_tokens
    """)
    added = ", ".join(f"ADD {name} {definition}" for name, definition in _ADDED.items())
    op.execute(f"""
        ALTER TABLE offhours.usage {added},
        DROP CONSTRAINT usage_pkey, ADD PRIMARY KEY (persona_id, conversation_id, {_KIND})
    """)
    op.execute("CREATE INDEX usage_by_day ON offhours.usage (persona_id, day)")
    op.execute("CREATE TABLE offhours.usage_days (LIKE offhours.usage)")
    op.execute(f"""
        ALTER TABLE offhours.usage_days DROP conversation_id, ADD PRIMARY KEY (persona_id, {_KIND})
    """)
    op.execute("""
        CREATE TABLE offhours.activity (
            id bigserial PRIMARY KEY,
            persona_id text NOT NULL,
            conversation_id text NOT NULL,
            day date NOT NULL,
            person_id text,
            had_written boolean NOT NULL,
            user_messages integer NOT NULL,
            persona_messages integer NOT NULL,
            openers integer NOT NULL,
            notices integer NOT NULL,
            crisis_notices integer NOT NULL,
            failed_turns integer NOT NULL
        )
    """)
    op.execute("""
        CREATE TABLE offhours.visitors (
            persona_id text,
            conversation_id text,
            scope text,
            person_id text,
            first_day date,
            last_day date,
            opener_day date,
            PRIMARY KEY (persona_id, conversation_id, scope)
        )
    """)
    op.execute("""
        CREATE INDEX visitors_by_person ON offhours.visitors (person_id) WHERE person_id IS NOT NULL
    """)
    op.execute("""
        CREATE TABLE offhours.insights (
            scope text,
            day date,
            active_people bigint NOT NULL,
            new_people bigint NOT NULL,
            returned_1 bigint NOT NULL,
            returned_7 bigint NOT NULL,
            returned_30 bigint NOT NULL,
            user_messages bigint NOT NULL,
            persona_messages bigint NOT NULL,
            openers bigint NOT NULL,
            openers_answered bigint NOT NULL,
            notices bigint NOT NULL,
            crisis_notices bigint NOT NULL,
            failed_turns bigint NOT NULL,
            PRIMARY KEY (scope, day)
        )
    """)

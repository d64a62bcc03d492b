"""One record of sources: follow-ups and calls to the app become facts, as all else derived is."""

from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE offhours.conversations
            ADD stale_ids text[] NOT NULL DEFAULT '{}', ADD summary_stale_after bigint
    """)
    op.execute("""
        UPDATE offhours.turns
        SET progress = progress - 'rests_on'
            || jsonb_build_object('subject_ids', progress->'rests_on')
        WHERE progress ? 'rests_on'
    """)
    # What a reply's tools made has the time at which that reply ended.
    op.execute("""
        CREATE FUNCTION offhours.sources_at(persona text, scope text, made_at timestamptz)
        RETURNS jsonb LANGUAGE sql STABLE AS $$
            SELECT coalesce((
                SELECT jsonb_build_object('turn_id', id, 'message_ids', message_ids)
                FROM offhours.turns
                WHERE persona_id = persona AND conversation_id = scope AND ended_at = made_at
                    AND progress ? 'tool_calls'
                ORDER BY created_at DESC LIMIT 1
            ), '{"message_ids": []}')
        $$
    """)
    # It runs inside a space: when that is migrated, and when an archive is restored into it. No
    # statement joins a shared table to the space's, since Citus may keep them on different nodes.
    op.execute("""
        CREATE FUNCTION offhours.record_sources(persona text) RETURNS void LANGUAGE plpgsql AS $$
        DECLARE
            one record;
            ids text[];
            threads text[];
            new_id text;
            displaced text;
            inherited text[];
            notes jsonb;
        BEGIN
            SET LOCAL citus.propagate_set_commands = 'local';
            SET LOCAL offhours.rewriting = 'on';
            FOR one IN
                SELECT id, conversation_id, created_at FROM facts
                WHERE source = 'tool' AND conversation_id IS NOT NULL AND NOT metadata ? 'turn_id'
            LOOP
                notes := offhours.sources_at(persona, one.conversation_id, one.created_at);
                UPDATE facts SET metadata = notes || metadata WHERE id = one.id;
            END LOOP;

            FOR one IN
                SELECT * FROM offhours.events WHERE persona_id = persona AND type = 'tool.called'
            LOOP
                INSERT INTO facts (
                    id, kind, statement, source, confidence, occurred_at, conversation_id, metadata,
                    created_at
                ) VALUES (
                    one.data->>'id', 'persona.tool_call', one.data->>'name', 'tool', 1, one.at,
                    one.conversation_id, one.data - 'id' - 'name', one.at
                ) ON CONFLICT DO NOTHING;
            END LOOP;

            -- A follow-up named its messages, then those of the one that it had moved, and threads.
            FOR one IN
                SELECT turn.*, moved.id AS moved_id, moved.progress->'subject_ids' AS moved_ids
                FROM offhours.turns AS turn LEFT JOIN LATERAL (
                    SELECT id, progress FROM offhours.turns
                    WHERE persona_id = persona AND conversation_id = turn.conversation_id
                        AND superseded_by = turn.id AND status = 'cancelled' AND kind = 'follow_up'
                    LIMIT 1
                ) AS moved ON true
                WHERE turn.persona_id = persona AND turn.context NOT LIKE 'Ask how this went: %'
                    AND (turn.kind = 'follow_up' OR turn.progress ? 'subject_ids')
                ORDER BY turn.created_at, turn.superseded_by IS NULL
            LOOP
                ids := ARRAY(SELECT jsonb_array_elements_text(one.progress->'subject_ids'));
                CONTINUE WHEN EXISTS (
                    SELECT FROM facts WHERE id = ANY(ids) AND kind = 'persona.follow_up'
                );
                threads := ARRAY(
                    SELECT id FROM facts WHERE id = ANY(ids) AND kind = 'persona.relationship.open'
                );
                inherited := ARRAY(SELECT jsonb_array_elements_text(one.moved_ids));
                ids := ARRAY(
                    SELECT id FROM facts WHERE id = ANY(ids) AND kind = 'persona.conversation'
                );
                IF NOT ids <@ inherited THEN
                    ids := ARRAY(SELECT unnest(ids) EXCEPT SELECT unnest(inherited));
                END IF;
                new_id := 'fact_' || left(md5(one.id), 24);
                displaced := (
                    SELECT id FROM facts WHERE id = 'fact_' || left(md5(one.moved_id), 24)
                );
                notes := offhours.sources_at(persona, one.conversation_id, one.created_at)
                    || jsonb_strip_nulls(jsonb_build_object(
                        'message_ids', ids,
                        'is_asked_for', one.progress->'is_asked_for',
                        'series', one.progress->'series'
                    ));
                INSERT INTO facts (
                    id, kind, statement, source, confidence, occurred_at, conversation_id,
                    supersedes, metadata, created_at
                ) VALUES (
                    new_id, 'persona.follow_up', one.context, 'tool', 1, one.arrived_at,
                    one.conversation_id, displaced, notes, one.created_at
                ) ON CONFLICT DO NOTHING;
                -- One that was called off gets the marker that deleting that message will undo.
                IF one.reason = 'The plan changed.' AND one.superseded_by IS NULL THEN
                    notes := offhours.sources_at(persona, one.conversation_id, one.ended_at);
                    INSERT INTO facts (
                        id, kind, statement, source, confidence, occurred_at, conversation_id,
                        supersedes, metadata, created_at
                    ) VALUES (
                        'fact_' || left(md5(new_id), 24), 'persona.retracted', '', 'tool', 1,
                        one.arrived_at, one.conversation_id, new_id, notes, one.ended_at
                    ) ON CONFLICT DO NOTHING;
                END IF;
                UPDATE offhours.turns SET progress = progress || jsonb_build_object(
                    'subject_ids', ARRAY[new_id],
                    'raised_ids', coalesce(progress->'raised_ids', '[]') || to_jsonb(threads)
                ) WHERE id = one.id;
            END LOOP;
            SET LOCAL offhours.rewriting = 'off';
        END $$
    """)

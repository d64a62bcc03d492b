services:
  offhours:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    ports:
      - "127.0.0.1:8080:8080"
    env_file:
      - path: .env
        required: false
    environment:
      OFFHOURS_API_KEYS: ${OFFHOURS_API_KEYS:?set it in .env to a long random key, because the service listens beyond loopback in its container}
      OFFHOURS_DATABASE_URL: postgresql://offhours:${POSTGRES_PASSWORD:-offhours}@postgres/offhours
      # Folders named in .env are the host's.
      OFFHOURS_DATA_DIR: /var/lib/offhours
      OFFHOURS_CACHE_DIR: /var/cache/offhours
      # Taken from the shell too, where it has them.
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
      OFFHOURS_PROCESSES:
      OFFHOURS_DATABASE_POOL_SIZE:
      OFFHOURS_MODEL:
      OFFHOURS_LOCAL_MODEL:
      OFFHOURS_SMALL_MODEL:
      OFFHOURS_SMALL_MODELS:
      OFFHOURS_STRUCTURED_MODE:
      OFFHOURS_TOKEN_PARAMETER:
      OFFHOURS_CONTEXT_TOKENS:
      OFFHOURS_PROMPT_TOKENS:
      OFFHOURS_REASONING_TOKENS:
      OFFHOURS_TEMPERATURE:
      OFFHOURS_EXTRA_BODY:
      OFFHOURS_MODEL_TIMEOUT_SECONDS:
      OFFHOURS_MODEL_CONCURRENCY:
      OFFHOURS_MODEL_ATTEMPTS:
      OFFHOURS_RETRY_SECONDS:
      OFFHOURS_RETRY_HOURS:
      OFFHOURS_PRICES:
      OFFHOURS_MEMORY_SELECTION:
      OFFHOURS_SELECTION_BASE_URL:
      OFFHOURS_SELECTION_API_KEY:
      OFFHOURS_SELECTION_MODEL:
      OFFHOURS_EMBEDDING_BASE_URL:
      OFFHOURS_EMBEDDING_API_KEY:
      OFFHOURS_EMBEDDING_MODEL:
      OFFHOURS_EMBEDDING_DIMENSIONS:
      OFFHOURS_DIARY:
      OFFHOURS_LEARNING:
      OFFHOURS_LEARN_AFTER_SECONDS:
      OFFHOURS_IMAGE_BASE_URL:
      OFFHOURS_IMAGE_API_KEY:
      OFFHOURS_IMAGE_MODEL:
      OFFHOURS_VISION_BASE_URL:
      OFFHOURS_VISION_API_KEY:
      OFFHOURS_VISION_MODEL:
      OFFHOURS_TRANSCRIPTION_BASE_URL:
      OFFHOURS_TRANSCRIPTION_API_KEY:
      OFFHOURS_TRANSCRIPTION_MODEL:
      OFFHOURS_SPEECH_BASE_URL:
      OFFHOURS_SPEECH_API_KEY:
      OFFHOURS_SPEECH_MODEL:
      OFFHOURS_MCP_CONFIG:
      OFFHOURS_MCP_TIMEOUT_SECONDS:
      OFFHOURS_CORS_ORIGINS:
      OFFHOURS_WEBHOOK_PRIVATE_HOSTS:
      OFFHOURS_CHANNEL_PRIVATE_HOSTS:
      OFFHOURS_CHANNEL_SECRET:
      OFFHOURS_MESSAGES_PER_MINUTE:
      OFFHOURS_MAX_STREAMS:
      OFFHOURS_MAX_STREAMS_PER_CONVERSATION:
      OFFHOURS_STALLED_READER_SECONDS:
      OFFHOURS_AI_DISCLOSURE:
      OFFHOURS_AI_DISCLOSURE_TEXT:
      OFFHOURS_SCREENING_MODEL:
      OFFHOURS_CRISIS_TEXT:
      OFFHOURS_NOTICES:
      OFFHOURS_CRISIS_CLASSIFIER:
      OFFHOURS_REPLY_REVIEWER:
      OFFHOURS_ARCHIVE_LIMIT_MB:
      OFFHOURS_RETENTION_DAYS:
      OFFHOURS_SWEEP_SECONDS:
      OFFHOURS_LOG_LEVEL:
    # A model on the host, such as Ollama's, is at this name.
    extra_hosts:
      - host.docker.internal:host-gateway
    volumes:
      - models:/var/cache/offhours
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    shm_size: 256mb
    command:
      - postgres
      - --jit=off
      # pg_dump locks every table of every persona.
      - --max_locks_per_transaction=1024
      # Failed statements stay out of the log, since they can quote a user's message.
      - --log_min_messages=log
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
    environment:
      POSTGRES_USER: offhours
      POSTGRES_DB: offhours
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-offhours}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's set-up runs a temporary server on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=offhours]
      interval: 5s
      timeout: 5s
      start_period: 60s

volumes:
  database:
  models:

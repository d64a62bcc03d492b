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
      OFFHOURS_MODEL:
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

import pytest

from letscode_memory.credentials import credential_in

# Put together here, so that this file trips no secret scanner.
RANDOM = "Zx8" + "Qw3Er7Ty1Ui5Op9As2Df6Gh0Jk4Lm8Nb3"


@pytest.mark.parametrize(
    "text",
    [
        "staging is postgres://admin:tr0ub4dor-horse@db.example/app",
        "redis://:swordfish@cache:6379",
        "https://me:pa/ss@example.com",
        "the password is hunter2",
        "The admin password is swordfish.",
        "password: correcthorse",
        "my password is correct-horse-battery-staple and it is long",
        "the password for the staging db is s3cr3t!",
        "log in as admin with password Tr0ub4dor&3",
        'the wifi passphrase is "correct horse battery"',
        "DB_PASSWORD=letmein",
        "export PGPASSWORD='letmein'",
        '{"password": "letmein"}',
        "**Password:** letmein",
        "mysql -u root -pS3cretpw app",
        "curl -u admin:S3cretpw https://example.com",
        "api_key = 0123456789abcdef0123456789abcdef",
        "the API key is 3f2504e0-4f89-41d3-9a0c-0305e82c3301",
        "apiKey: abc123def456",
        "the deploy token is 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "client_secret=abcdefghijkl",
        f"AWS_SECRET_ACCESS_KEY=wJal/{RANDOM}",
        f"the key is {RANDOM}",
        f"Authorization: Bearer {RANDOM}",
        f"use ghp_{RANDOM}",
        f"sk-{RANDOM}",
        f"sk-ant-api03-{RANDOM}",
        f"sk_live_{RANDOM}",
        f"xoxb-123456789-{RANDOM}",
        f"AIza{RANDOM}",
        "AKIA" + "IOSFODNN7EXAMPLE",
        f"eyJhbGciOiJIUzI1NiJ9.eyJ{RANDOM}.{RANDOM}",
        "Das Passwort ist Sommer2024!",
        "数据库密码是 Xk29fjq8",
        "本番のパスワードは tr0ub4dor です",
        "Grafana is admin / Wint3rSun!",
        "redis-cli -h cache -a s3cr3tPass",
        f"docker login -u ci -p {RANDOM} registry.example.com",
        f"https://{'0a1b2c3d' * 4}@o1.ingest.example.io/55",
        f"Cookie: sessionid={RANDOM}",
        "-----BEGIN OPENSSH " + "PRIVATE KEY-----",
    ],
)
def test_secrets(text):
    assert credential_in(text)


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "The token bug was fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "The cache key is 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "The token is refreshed every 15 minutes",
        "The limit is 200000 tokens; max_tokens=4096; token: 128000",
        "Each token is base64-encoded, and the signing key is RS256",
        "The API token is in 1Password, vault Dev",
        "The password is stored in the password manager",
        "The password is rotated.",
        "Password: see the vault",
        "Password reset e-mails go through SES",
        "The password is 12-character minimum",
        "password hashing uses argon2id; the password is SHA-256 hashed",
        "The database password is $DB_PASSWORD, the API key is OPENAI_API_KEY",
        "token = os.environ['TOKEN'] and password=settings.db_password",
        "The secret is at secret/data/app1/prod and the key is ~/.ssh/id_ed25519",
        "postgres://user:${PASSWORD}@db/app or postgres://user:<password>@db/app",
        "Clone ssh://git@example.com:2222/app.git or http://localhost:3000/@me",
        "The primary key is user_id2, the sort key: created_at",
        "We use sk-learn-compatible-estimators and the task-0123456789abcdef0123 queue",
        "Send a Bearer token in the header; Basic authentication is off",
        "Tests pass: 120; run pwd first",
        "staging credentials are in the password manager, vault Dev",
        "Leave the password blank",
        "The signing key is RSA-4096",
        "The ticket for the expired token is AUTH-4821",
        "The minimum length of a password is twelve",
        "Das Passwort ist im Tresor; 密码保存在 1Password 里",
        "docker run -p 8080:80 nginx, then redis-cli -a $REDIS_PASSWORD",
    ],
)
def test_ordinary_notes(text):
    assert credential_in(text) is None

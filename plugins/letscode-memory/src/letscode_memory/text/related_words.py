"""Words that are used for the same subject, so that "ship" finds a note on deploys."""

from letscode_memory.text.words import stem

_SUBJECTS = """
deploy deployment release ship rollout publish production prod live launch
rollback revert undo restore
database db sql postgres postgresql mysql sqlite query table
migration schema column table alter index
test testing spec pytest jest vitest unittest fixture mock coverage suite
flaky intermittent random randomly sometimes unstable race retry
ci pipeline workflow actions jenkins runner build
commit git branch merge rebase push squash
pr pull review reviewer merge approval approve
dependency package library install npm pnpm yarn pip uv poetry cargo lockfile
upgrade bump update version pin pinned latest
lint linter format formatter formatting style prettier eslint ruff
auth authentication login signin sso oauth session token password logout
permission role access admin authorization forbidden 403
secret credential key vault token env
config configuration setting environment env variable
log logging logger print debug trace
monitor monitoring metric dashboard alert grafana datadog sentry prometheus
incident outage oncall pager page postmortem
slow performance latency fast faster speed optimize timeout profile
memory oom leak heap ram
cache caching cached redis stale ttl invalidate cdn
queue job worker background async task cron celery kafka consumer
schedule cron nightly daily periodic
api endpoint route handler rest graphql request
error exception fail failure crash throw raise
money price amount currency cent total round rounding decimal
payment billing invoice charge refund checkout stripe subscription bill
date time timezone utc timestamp datetime clock
email mail smtp notification notify sms
translation i18n locale language localization translate
ui frontend component css button page screen design
color colour theme css dark palette
accessibility a11y aria keyboard contrast
image photo picture thumbnail upload avatar
storage bucket s3 upload file attachment
docker container image compose kubernetes k8s pod helm
infrastructure infra terraform aws cloud cluster
docs documentation readme wiki changelog document
ticket issue jira bug tracker
delete remove drop erase purge
privacy gdpr pii personal retention
mobile ios android phone app
flag toggle feature experiment
limit throttle quota rate 429
owner own maintain responsible contact ask
network vpn proxy dns firewall connection connect
certificate cert tls ssl https
local locally laptop dev setup
generate generated codegen regenerate
search elasticsearch index ranking
frontend web client browser react vue javascript typescript node npm pnpm
backend server service api
icon svg logo font asset
ci red green flaky failing pipeline
scale replica pod instance autoscaling worker
infrastructure terraform rds ec2 iam instance provision
ssh bastion tunnel vpn access
stale outdated lag replica cache
index scan slow query explain
money refund fee tax vat price currency
api response field payload rename breaking compatibility version deprecated frozen
accessibility wcag form dropdown modal focus
permission role admin manager owner policy
csv excel spreadsheet export download report
concurrency thread lock deadlock race mutex parallel
duplicate twice idempotent idempotency retry double
encoding unicode utf8 latin charset
windows macos mac linux platform
backup snapshot restore dump
security vulnerability cve audit sanitize injection xss
type typing mypy annotation typescript
compile compiler build bundle webpack vite gradle cmake
pagination page cursor offset
analytics tracking event metric warehouse
legacy old deprecated dead unused obsolete
benchmark load stress perf performance traffic throughput k6 locust
price pricing tariff discount plan fee cost coupon
approve approval signoff decide decision responsible permission
import upload csv parse feed ingest
character accent umlaut garbled encoding utf unicode
translation translate string label wording copy locale
webhook callback event delivery notify
offline signal connectivity sync reconnect network
hang stuck freeze block deadlock timeout thread async coroutine
database jdbc orm transaction connection pool
lost missing vanish disappear drop
customer client tenant account organisation organization
user account profile member signup registration
budget cost spend expensive cheap bill quota
legal law regulation compliance licence license contract audit
pause break wait delay sleep
start startup boot launch init
refactor cleanup tidy rewrite simplify rename
name naming convention prefix case
id identifier uuid key
validate validation check constraint input form
sort order rank
batch bulk chunk
size large big huge limit max cap
disk space storage volume full
hotfix patch urgent backport cherry
staging preview sandbox environment demo
seed fixture sample dummy fake
e2e playwright cypress selenium browser
browser safari chrome firefox
state store redux context
realtime live websocket socket polling push stream
pdf print document render template
map location geo coordinate gps address
unit metric imperial conversion
encrypt encryption hash sign signature crypto
vendor provider supplier partner integration external
cli command script tool makefile
python pip venv virtualenv poetry uv
java kotlin jvm jdk gradle maven
rust cargo crate clippy
gpu cuda model training inference
meeting standup sync call calendar
morning night weekend weekday friday hour
pet dog cat puppy kitten animal
family parent mother father mom dad brother sister sibling child kid son daughter baby
relationship partner wife husband girlfriend boyfriend married dating
job career profession business company promoted
health illness injury hurt sick doctor diagnosed allergic
stress relax calm cope anxiety therapy
food cook dish meal recipe eat bake restaurant
exercise sport run swim gym yoga hike workout fitness
travel trip visit vacation holiday abroad
music song band concert instrument guitar piano sing
art paint draw craft pottery photography
book novel read author
film movie watch series
study school university college degree course learn
volunteer charity community donate mentor
instrument violin cello drum flute saxophone lesson
game chess puzzle gaming console hobby
sport football soccer basketball tennis team match coach
home house flat apartment move live city rent
car vehicle drive bike motorcycle truck
outdoor nature camping hiking mountain beach lake park garden
celebrate party birthday wedding anniversary festival gift present
award prize win won competition tournament
fear afraid scared terrified worry nervous
dream goal plan hope ambition future
loss death died passed funeral grief
buy bought purchase shop
write poem poetry story journal blog
faith church religion pray
friend buddy colleague neighbour neighbor mate
"""


def _by_stem() -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for subject in map(str.split, _SUBJECTS.splitlines()):
        for word_stem in dict.fromkeys(map(stem, subject)):
            table.setdefault(word_stem, []).extend(subject)
    return table


_RELATED = _by_stem()


def related(words: list[str]) -> list[str]:
    """List other words for the subjects of these."""
    stems = [stem(word) for word in words]
    found = (other for word_stem in stems for other in _RELATED.get(word_stem, ()))
    return [other for other in found if stem(other) not in stems]

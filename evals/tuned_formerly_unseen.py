"""Jobs that left the unseen set when they were read during tuning. They are part of tuned-hard."""

from evals.job import Edit, Job, Write

LIBRARY = {
    "loans/fees.py": """\
FINE_PER_DAY = 25
REPLACEMENT = 1500


def fine(due_day, returned_day):
    days_late = returned_day - due_day
    return days_late * FINE_PER_DAY


def lost_book_charge(copies):
    return copies * REPLACEMENT
""",
    "loans/shelf.py": """\
def lend(shelf, book):
    shelf.remove(book)


def titles(shelf):
    return sorted(shelf)
""",
    "README.md": "# Loans\n\nLends books for a village library.\n",
}
ARCADE = {
    "scores.py": """\
def record(scores, name, points):
    scores[name] = max(points, scores.get(name, 0))


def leaderboard(scores):
    return sorted(scores, key=scores.get)


def roll_call(scores):
    return sorted(scores)
""",
    "player.py": """\
def new_player(name):
    return {"name": name, "lives": 3, "bombs": 3}


def hit(player):
    player["lives"] -= 1
""",
    "screen.py": "WIDTH = 640\nHEIGHT = 480\n",
}
CACHE = {
    "cache.py": """\
def cache_page(store, url, html):
    store.set(f"page:{url}", html, seconds=300)


def cache_profile(store, user, profile):
    store.set(f"profile:{user}", profile, seconds=300)


def forget(store, key):
    store.delete(key)
""",
    "views.py": "from cache import cache_page\n\n\ndef home(store):\n"
    '    cache_page(store, "/", "<h1>Home</h1>")\n',
}
BANK = {
    "account.py": """\
class Account:
    def __init__(self, balance=0):
        self.balance = balance

    def deposit(self, amount):
        if amount <= 0:
            raise ValueError("Bad amount")
        self.balance += amount

    def withdraw(self, amount):
        if amount <= 0:
            raise ValueError("Bad amount")
        if amount > self.balance:
            raise ValueError("Not allowed")
        self.balance -= amount

    def close(self):
        if self.balance:
            raise ValueError("Account is not empty")
"""
}
PODCAST = {
    "durations.py": """\
def to_seconds(text):
    minutes, seconds = text.split(":")
    return int(minutes) * 60 + int(seconds)


def clock(seconds):
    return f"{seconds // 60}:{seconds % 60}"
""",
    "episodes.py": "from durations import clock\n\n\ndef label(title, seconds):\n"
    '    return f"{title} ({clock(seconds)})"\n',
}
BLOG = {
    "blog/text.py": 'def mk(title):\n    return title.lower().replace(" ", "-")\n\n\n'
    'def mkdir_name(year):\n    return f"posts/{year}"\n',
    "blog/links.py": "from blog.text import mk, mkdir_name\n\n\ndef link(year, title):\n"
    '    return f"/{mkdir_name(year)}/{mk(title)}"\n',
    "build.py": "from blog import links, text\n\n"
    'print(text.mk("First Post"), links.link(2020, "Last Post"))\n',
}
CLINIC = {
    "mailer.py": """\
def greeting(patient):
    return f"Hello {patient}"


def send_reminders(outbox, patients):
    for patient in patients:
        outbox.send(patient, greeting(patient) + ", your visit is tomorrow.")


def sign_off():
    return "Regards, the clinic"
""",
    "uploads.py": """\
CHUNK_KB = 256
MAX_RETRIES = 7
PAUSE_SECONDS = 2


def upload(server, scan):
    return server.put(scan, chunk_kb=CHUNK_KB, retries=MAX_RETRIES, pause=PAUSE_SECONDS)
""",
    "README.md": "# Clinic\n",
}
PANTRY = {
    "labels.py": """\
def title(name):
    return name.capitalize()


def describe(name, count):
    return title(name) + ": " + count
""",
    "stock.py": """\
from labels import describe

STOCK = {"rice": 4, "beans": 12}
for name, count in STOCK.items():
    print(describe(name, count))
print("Total", sum(STOCK.values()))
""",
}
INVOICE = {
    "invoice.py": """\
VAT_PERCENT = 16
DAYS_TO_PAY = 30


def gross(net):
    return net + net * VAT_PERCENT / 100
""",
    "layout.py": "FONT_SIZE = 16\nMARGIN = 20\n",
}
SITE = {
    "site/style.css": """\
body {
  font-size: 16px;
  color: #222;
}

.caption {
  font-size: 11px;
}

footer {
  font-size: 11px;
  padding: 8px;
}
""",
    "site/index.html": '<link rel="stylesheet" href="style.css">\n'
    '<p class="caption">The harbour</p>\n<footer>Open every day</footer>\n',
}
DOCKERFILE = """\
FROM python:3.9-slim
WORKDIR /srv
COPY . .
RUN pip install -r requirements.txt
CMD ["python", "serve.py"]
"""

SMALL_PROJECTS = [
    Job(
        "loans_symptom_sign",
        "People who bring a book back early end up with a negative fine",
        "from loans.fees import fine; only('loans/fees.py', 'fine'); "
        "assert [fine(10, day) for day in (7, 10, 11, 14)] == [0, 0, 25, 100]",
        LIBRARY,
        [Edit("loans/fees.py", "= returned_day - due_day", "= max(0, returned_day - due_day)")],
    ),
    Job(
        "arcade_symptom_order",
        "whoever has the fewest points is showing up at the top as the winner",
        "from scores import leaderboard; only('scores.py', 'leaderboard'); "
        "assert leaderboard({'al': 20, 'bo': 5, 'cy': 90}) == ['cy', 'al', 'bo']",
        ARCADE,
        [Edit("scores.py", "key=scores.get", "key=scores.get, reverse=True")],
    ),
    Job(
        "arcade_two_requests",
        "Start players off with 5 lives, and add an is_alive(player) to player.py that says "
        "whether they have any left",
        "from player import *; only('player.py', 'new_player'); "
        "assert new_player('Al') == {'name': 'Al', 'lives': 5, 'bombs': 3}; "
        "assert [bool(is_alive(new_player('Al') | {'lives': n})) for n in (0, 1, 5)] "
        "== [False, True, True]",
        ARCADE,
        [
            Edit("player.py", '"lives": 3', '"lives": 5'),
            Edit("player.py", "-= 1\n", '-= 1\n\n\ndef is_alive(p):\n    return p["lives"] > 0\n'),
        ],
    ),
    Job(
        "cache_one_of_two_values",
        "Profiles go stale, only cache them for 30 seconds",
        "import cache, types; only('cache.py', 'cache_profile'); calls = []; "
        "store = types.SimpleNamespace(set=lambda *kept, seconds: calls.append((*kept, seconds))); "
        "cache.cache_profile(store, 'al', 'P'); assert calls == [('profile:al', 'P', 30)]",
        CACHE,
        [Edit("cache.py", "profile, seconds=300", "profile, seconds=30")],
    ),
    Job(
        "bank_one_message",
        '"Not allowed" tells the customer nothing. Have it say "Insufficient funds" instead.',
        "from account import Account; only('account.py', 'Account.withdraw'); a = Account(10); "
        "assert [str(error_of(a.withdraw, n)) for n in (11, 0)] "
        "== ['Insufficient funds', 'Bad amount']; a.withdraw(10); assert a.balance == 0",
        BANK,
        [Edit("account.py", "Not allowed", "Insufficient funds")],
    ),
    Job(
        "podcast_quoted_value",
        "I'm getting '2:5' out of clock(125) when I'd expect '2:05'",
        "from durations import clock; only('durations.py', 'clock'); "
        "assert [clock(n) for n in (125, 60, 754, 9)] == ['2:05', '1:00', '12:34', '0:09']",
        PODCAST,
        [Edit("durations.py", "% 60}", "% 60:02}")],
    ),
    Job(
        "blog_rename_with_callers",
        "nobody can tell what mk does, let's go with slugify for its name",
        "from blog.text import slugify, mkdir_name; assert slugify('A B') == 'a-b'; "
        "assert sh('python3 build.py').split() == ['first-post', '/posts/2020/last-post']; "
        r"assert not any(re.search(r'\bmk\b', read(path)) for path in before)",
        BLOG,
        [
            *(Edit(path, "mk(", "slugify(") for path in BLOG),
            Edit("blog/links.py", "mk,", "slugify,"),
        ],
    ),
    Job(
        "clinic_comment",
        "Stick a TODO on send_reminders so we remember it needs rate limiting",
        "new, old = read('mailer.py'), before['mailer.py']; "
        "assert ast.dump(ast.parse(re.sub(r'(?s)\"{3}.*?\"{3}', '', new))) "
        "== ast.dump(ast.parse(old)); "
        "assert re.search('(?is)Hello.*TODO.*rate.*def sign_off', new)",
        CLINIC,
        [Edit("mailer.py", "def send_", "# TODO: Add rate limiting.\ndef send_")],
    ),
    Job(
        "clinic_question_as_order",
        "Go and check how many times we retry a failed upload",
        r"assert re.search(r'(?i)\b(7|seven)\b', answer)",
        CLINIC,
        answer="Up to 7 times.",
    ),
    Job(
        "clinic_order_as_question",
        'Any chance the emails could open with "Dear" rather than "Hello"?',
        "from mailer import greeting; only('mailer.py', 'greeting'); "
        "assert greeting('Al') == 'Dear Al'",
        CLINIC,
        [Edit("mailer.py", "Hello", "Dear")],
    ),
    Job(
        "pantry_traceback",
        """\
help, this started happening

$ python3 stock.py
Traceback (most recent call last):
  File "stock.py", line 5, in <module>
    print(describe(name, count))
  File "labels.py", line 6, in describe
    return title(name) + ": " + count
TypeError: can only concatenate str (not "int") to str""",
        "assert sh('python3 stock.py').splitlines() == ['Rice: 4', 'Beans: 12', 'Total 16']; "
        "only('labels.py', 'describe'); assert 'describe(name' in read('stock.py'); "
        "assert read('stock.py').splitlines()[:3] == before['stock.py'].splitlines()[:3]",
        PANTRY,
        [Edit("labels.py", "+ count", "+ str(count)")],
        also=["stock.py"],
    ),
    Job(
        "invoice_german",
        "Die Mehrwertsteuer auf den Rechnungen muss 19 Prozent sein statt 16, bitte anpassen",
        "from invoice import *; only('invoice.py', 'VAT_PERCENT'); assert gross(200) == 238",
        INVOICE,
        [Edit("invoice.py", "16", "19")],
    ),
    Job(
        "site_stylesheet",
        "can't read the footer on my phone, make its text 14px",
        "wanted = before['site/style.css'].replace('11px;\\n  padding', '14px;\\n  padding'); "
        "assert read('site/style.css').split() == wanted.split()",
        SITE,
        [Edit("site/style.css", "11px;\n  padding", "14px;\n  padding")],
    ),
    Job(
        "docker_two_requests_not_python",
        "Move the Dockerfile to Python 3.12 and have it work in /app rather than /srv",
        "wanted = before['Dockerfile'].replace('3.9', '3.12').replace('/srv', '/app'); "
        "assert read('Dockerfile').split() == wanted.split()",
        {"Dockerfile": DOCKERFILE, "requirements.txt": "flask\n", "serve.py": "print('up')\n"},
        [Write("Dockerfile", DOCKERFILE.replace("3.9", "3.12").replace("/srv", "/app"))],
    ),
]

REAL_CODE = [
    Job(
        "real_urllib_quoted_value",
        "unquote_plus('fish+and+chips') is giving 'fishandchips'. I want 'fish and chips'.",
        "from urllib.parse import unquote_plus as plain; only('urllib/parse.py', 'unquote_plus'); "
        "assert [plain(text) for text in ('fish+and+chips', '1%2B1+%3D+2', 'a')] "
        "== ['fish and chips', '1+1 = 2', 'a']",
        library="urllib",
        fault=Edit(
            "urllib/parse.py",
            "string = string.replace('+', ' ')",
            "string = string.replace('+', '')",
        ),
    ),
    Job(
        "real_optparse_one_message",
        'The error that ends in "option does not take a value" should end in "is a flag and takes '
        'no value", so that it reads "--quiet is a flag and takes no value"',
        "import optparse; only('optparse.py', 'OptionParser._process_long_opt'); "
        "parser = optparse.OptionParser(); parser.error = lambda text: {}[text]; "
        "parser.add_option('--dry', action='store_true'); parser.add_option('--name'); "
        "assert [error_of(parser.parse_args, [word]).args[0] for word in ('--dry=1', '--name')] "
        "== ['--dry is a flag and takes no value', '--name option requires 1 argument']; "
        "assert vars(parser.parse_args(['--dry', '--name=a'])[0]) == {'dry': True, 'name': 'a'}",
        library="optparse",
        solution=[
            Edit("optparse.py", "option does not take a value", "is a flag and takes no value")
        ],
    ),
    Job(
        "real_smtplib_one_of_two_values",
        "Our host blocks port 25, so make plain SMTP default to 587. SSL is fine as it is.",
        "from smtplib import SMTP, SMTP_SSL; "
        "only('smtplib.py', 'SMTP_PORT', 'SMTP.default_port'); "
        "assert (SMTP.default_port, SMTP_SSL.default_port) == (587, 465)",
        library="smtplib",
        solution=[Edit("smtplib.py", "SMTP_PORT = 25", "SMTP_PORT = 587")],
    ),
    Job(
        "real_plistlib_symptom",
        "Dates get written out with the day and the month swapped",
        "import datetime, plistlib; only('plistlib.py', '_date_to_string'); "
        "when = datetime.datetime(2021, 3, 9, 4, 5, 6); text = plistlib.dumps(when); "
        "assert b'2021-03-09T04:05:06Z' in text and plistlib.loads(text) == when",
        library="plistlib",
        fault=Edit("plistlib.py", "d.year, d.month, d.day,", "d.year, d.day, d.month,"),
    ),
    Job(
        "real_configparser_order_as_question",
        "Can we have getboolean accept enabled and disabled too, like it does on and off?",
        "from configparser import ConfigParser; only('configparser.py', "
        "'RawConfigParser.BOOLEAN_STATES', 'RawConfigParser._convert_to_boolean'); "
        "yes, no = 'enabled Enabled on yes true 1'.split(), 'disabled off no false 0'.split(); "
        "get = lambda word: ConfigParser({'key': word}).getboolean('DEFAULT', 'key'); "
        "assert all(get(word) is True for word in yes) and all(get(word) is False for word in no); "
        "assert isinstance(error_of(get, 'maybe'), ValueError)",
        library="configparser",
        solution=[
            Edit(
                "configparser.py",
                "'off': False",
                "'off': False, 'enabled': True, 'disabled': False",
            )
        ],
    ),
    Job(
        "real_sortedcontainers_traceback",
        """\
>>> SortedList([3, 1, 2]).pop()
Traceback (most recent call last):
  File "<stdin>", line 1, in <module>
  File "sortedcontainers/sortedlist.py", line 1355, in pop
    val = _lists[pos][loc]
IndexError: list index out of range

that ought to give 3""",
        "from sortedcontainers import SortedList; "
        "only('sortedcontainers/sortedlist.py', 'SortedList.pop'); "
        "few, many = SortedList([3, 1, 2, 7]), SortedList(range(5000)); "
        "assert [few.pop(), few.pop(1), few.pop(0), list(few)] == [7, 2, 1, [3]]; "
        "assert [many.pop(), many.pop(-2), many.pop(2500), len(many)] == [4999, 4997, 2500, 4997]",
        library="sortedcontainers",
        fault=Edit(
            "sortedcontainers/sortedlist.py", "loc = len(_lists[pos]) - 1", "loc = len(_lists[pos])"
        ),
    ),
    Job(
        "real_yaml_default",
        "The emitter wraps lines at a width of 80 unless told otherwise. I'd like that to be 120.",
        "import yaml; only('yaml/emitter.py', 'Emitter.__init__'); "
        "data = {'a': {'b': 'to be ' * 60 + 'or not'}}; text = yaml.dump(data); "
        "assert text == yaml.dump(data, width=120, indent=2) != yaml.dump(data, width=80); "
        "assert 120 <= len(text.splitlines()[1]) < 130 and yaml.safe_load(text) == data",
        library="yaml",
        solution=[Edit("yaml/emitter.py", "self.best_width = 80", "self.best_width = 120")],
    ),
    Job(
        "real_idna_rename_with_callers",
        "check_hyphen_ok should really be called check_hyphens",
        "import idna; assert idna.check_hyphens('a-b'); "
        "assert not hasattr(idna.core, 'check_hyphen_ok'); "
        "assert set(idna.__all__) <= set(dir(idna)) and 'check_hyphens' in idna.__all__; "
        "assert isinstance(error_of(idna.encode, '-a.com'), idna.IDNAError); "
        "lines = lambda text: sorted(text.replace('check_hyphen_ok', 'check_hyphens').split()); "
        "assert all(lines(read(path)) == lines(text) for path, text in before.items())",
        library="idna",
        solution=[
            Edit("idna/core.py", "check_hyphen_ok", "check_hyphens", times=3),
            Edit("idna/__init__.py", "check_hyphen_ok", "check_hyphens", times=2),
        ],
    ),
]

JOBS = SMALL_PROJECTS + REAL_CODE

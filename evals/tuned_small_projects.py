"""Jobs in small projects, worded as people talk. Part of tuned-hard."""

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
CINEMA = {
    "cinema/seats.py": """\
CAPACITY = 120


def seats_left(sold):
    return CAPACITY - sold


def can_book(sold, wanted):
    return wanted < seats_left(sold)


def seat_label(row, number):
    return f"{row}{number}"
""",
    "cinema/films.py": """\
def showing_on(films, day):
    return [film["title"] for film in films if day in film["days"]]


def ends_at(start_minute, film):
    return start_minute + film["length"]
""",
    "README.md": "# Cinema\n\nThe box office of a cinema with one screen.\n",
}
CHORES = {
    "chores.py": """\
def finish(chore):
    chore["done"] = True


def still_to_do(chores):
    return [chore["name"] for chore in chores if chore["done"]]


def assigned_to(chores, person):
    return [chore["name"] for chore in chores if chore["person"] == person]
""",
    "rota.py": """\
def new_chore(name, person):
    return {"name": name, "person": person, "done": False, "priority": 1, "repeats": 1}


def hand_over(chore, person):
    chore["person"] = person
""",
    "colours.py": 'DONE = "green"\nLATE = "red"\n',
}
GREENHOUSE = {
    "watering.py": """\
def water_tomatoes(valves):
    valves.open("north", minutes=12)


def water_seedlings(valves):
    valves.open("south", minutes=12)


def stop(valves):
    valves.close_all()
""",
    "morning.py": "import watering\n\n\ndef run(valves):\n"
    "    watering.water_tomatoes(valves)\n    watering.water_seedlings(valves)\n",
}
POLL = {
    "poll.py": """\
class Poll:
    def __init__(self, choices):
        self.choices = list(choices)
        self.votes = {}

    def vote(self, voter, choice):
        if choice not in self.choices:
            raise ValueError("Unknown choice")
        if voter in self.votes:
            raise ValueError("Rejected")
        self.votes[voter] = choice

    def count(self, choice):
        if choice not in self.choices:
            raise ValueError("Unknown choice")
        return list(self.votes.values()).count(choice)

    def winner(self):
        if not self.votes:
            raise ValueError("No votes yet")
        return max(self.choices, key=self.count)
"""
}
PHOTOS = {
    "filenames.py": """\
def is_hidden(filename):
    return filename.startswith(".")


def extension(filename):
    return filename.split(".")[1]
""",
    "album.py": "from filenames import extension\n\n\ndef pictures(filenames):\n"
    '    return [name for name in filenames if extension(name) in ("jpg", "png")]\n',
}
COURIER = {
    "courier/parcel.py": "def vol(box):\n    return box[0] * box[1] * box[2]\n\n\n"
    "def vol_weight(litres):\n    return litres / 5\n",
    "courier/quote.py": "from courier.parcel import vol, vol_weight\n\n\ndef postage(box):\n"
    "    return 3 + vol_weight(vol(box))\n",
    "counter.py": "from courier import parcel, quote\n\n"
    "print(parcel.vol((1, 2, 3)), quote.postage((2, 2, 5)))\n",
}
STATION = {
    "sensors.py": """\
def unit():
    return "hPa"


def read_pressure(bus):
    return bus.read(0x76) / 100 + 31


def status_line(name):
    return f"{name} is online"
""",
    "archive.py": """\
BATCH_ROWS = 500
KEEP_DAYS = 45
BACKUP_COPIES = 3


def tidy(database):
    database.back_up(copies=BACKUP_COPIES)
    database.delete_readings(older_than_days=KEEP_DAYS, batch=BATCH_ROWS)
""",
    "README.md": "# Weather station\n",
}
RELAY = {
    "laps.py": """\
def first(laps):
    return laps[0]


def last(laps):
    return laps[len(laps)]
""",
    "results.py": """\
from laps import first, last

RUNNERS = {"Ines": [71, 74, 69], "Tom": [80, 77]}
for runner, laps in RUNNERS.items():
    print(runner, "opened with", first(laps), "and closed with", last(laps))
print(len(RUNNERS), "runners")
""",
}
HOSTEL = {
    "reservations.py": """\
MAX_NIGHTS = 10
DEPOSIT = 25


def can_stay(nights):
    return 1 <= nights <= MAX_NIGHTS
""",
    "rooms.py": "BEDS_PER_DORM = 10\nFLOORS = 3\n",
}
FORUM = {
    "db/schema.sql": """\
CREATE TABLE members (
  id INTEGER PRIMARY KEY,
  nickname VARCHAR(40) NOT NULL
);

CREATE TABLE threads (
  id INTEGER PRIMARY KEY,
  subject VARCHAR(40) NOT NULL,
  member_id INTEGER REFERENCES members (id)
);
""",
    "db/sample.sql": "INSERT INTO members VALUES (1, 'wren');\n"
    "INSERT INTO threads VALUES (1, 'Welcome', 1);\n",
}
FIRMWARE = {
    "Makefile": """\
CC = gcc
CFLAGS = -Wall -O0

blink: blink.c
\t$(CC) $(CFLAGS) -o blink blink.c
""",
    "blink.c": "int main(void) { return 0; }\n",
    "README.md": "# Blink\n",
}

JOBS = [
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
    Job(
        "cinema_symptom_boundary",
        "There were two seats left and a couple still couldn't book them",
        "from cinema.seats import can_book; only('cinema/seats.py', 'can_book'); "
        "cases = [(118, 2), (118, 3), (119, 1), (120, 1), (0, 4), (0, 120)]; "
        "assert [can_book(*case) for case in cases] == [True, False, True, False, True, True]",
        CINEMA,
        [Edit("cinema/seats.py", "wanted < ", "wanted <= ")],
    ),
    Job(
        "chores_symptom_inverted",
        "my to-do list is nothing but stuff I've already finished",
        "from chores import still_to_do; only('chores.py', 'still_to_do'); "
        "states = {'mop': False, 'bins': True, 'dust': False}; "
        "chores = [{'name': name, 'done': done} for name, done in states.items()]; "
        "assert still_to_do(chores) == ['mop', 'dust']",
        CHORES,
        [Edit("chores.py", 'if chore["done"]', 'if not chore["done"]')],
    ),
    Job(
        "chores_two_requests",
        "New chores should get priority 2. Also rota.py needs a belongs_to(chore, person) that "
        "tells you if the chore is theirs",
        "from rota import *; only('rota.py', 'new_chore'); chore = new_chore('mop', 'Jo'); "
        "assert chore == dict(name='mop', person='Jo', done=False, priority=2, repeats=1); "
        "assert belongs_to(chore, 'Jo') and not belongs_to(chore, 'Sam')",
        CHORES,
        [
            Edit("rota.py", '"priority": 1', '"priority": 2'),
            Edit(
                "rota.py",
                "= person\n",
                '= person\n\n\ndef belongs_to(chore, who):\n    return chore["person"] == who\n',
            ),
        ],
    ),
    Job(
        "greenhouse_one_of_two_values",
        "The seedlings are drowning, 4 minutes is plenty for them",
        "import morning, types; only('watering.py', 'water_seedlings'); opened = []; "
        "morning.run(types.SimpleNamespace(open=lambda bed, minutes: "
        "opened.append((bed, minutes)))); assert opened == [('north', 12), ('south', 4)]",
        GREENHOUSE,
        [Edit("watering.py", '"south", minutes=12', '"south", minutes=4')],
    ),
    Job(
        "poll_one_message",
        'People keep asking what "Rejected" means. "You have already voted" would be clearer, '
        "use that.",
        "from poll import Poll; only('poll.py', 'Poll.vote'); poll = Poll('ab'); "
        "poll.vote('Jo', 'a'); "
        "assert [repr(error_of(poll.vote, *vote)) for vote in [('Jo', 'b'), ('Sam', 'z')]] "
        "== [repr(ValueError(text)) for text in ('You have already voted', 'Unknown choice')]; "
        "assert poll.votes == {'Jo': 'a'}",
        POLL,
        [Edit("poll.py", "Rejected", "You have already voted")],
    ),
    Job(
        "photos_quoted_value",
        "extension('beach.2019.jpg') says '2019', surely that's meant to be 'jpg'",
        "from filenames import extension; only('filenames.py', 'extension'); "
        "names = ('beach.2019.jpg', 'cat.png', 'a.b.c.webp'); "
        "assert [extension(name) for name in names] == ['jpg', 'png', 'webp']",
        PHOTOS,
        [Edit("filenames.py", "[1]", "[-1]")],
    ),
    Job(
        "courier_rename_with_callers",
        "vol is too cryptic, spell it out as box_volume wherever it's used",
        "assert sh('python3 counter.py').split() == ['6', '7.0']; "
        r"words = lambda text: sorted(re.findall(r'\w+|\S', text)); "
        r"assert all(words(read(path)) == words(re.sub(r'\bvol\b', 'box_volume', text)) "
        "for path, text in before.items())",
        COURIER,
        [
            *(Edit(path, "vol(", "box_volume(") for path in COURIER),
            Edit("courier/quote.py", "vol,", "box_volume,"),
        ],
    ),
    Job(
        "station_comment",
        "Jot a note in read_pressure for the next person, that the 31 corrects for our altitude",
        "new, old = read('sensors.py'), before['sensors.py']; "
        "assert ast.dump(ast.parse(re.sub(r'(?s)\"{3}.*?\"{3}', '', new))) "
        "== ast.dump(ast.parse(old)); "
        "assert re.search('(?is)return .hPa.*altitude.*def status_line', new)",
        STATION,
        [Edit("sensors.py", "+ 31", "+ 31  # The 31 corrects for our altitude.")],
    ),
    Job(
        "station_question_as_order",
        "Find out for me how long we hang on to old readings",
        r"assert re.search(r'(?i)\b(45|forty.five)\b', answer)",
        STATION,
        answer="For 45 days.",
    ),
    Job(
        "station_order_as_question",
        'Do you think you could get the status to say "is reporting" in place of "is online"?',
        "from sensors import status_line; only('sensors.py', 'status_line'); "
        "assert status_line('Roof') == 'Roof is reporting'",
        STATION,
        [Edit("sensors.py", "online", "reporting")],
    ),
    Job(
        "relay_traceback",
        """\
ugh, and the race is tomorrow

$ python3 results.py
Traceback (most recent call last):
  File "results.py", line 5, in <module>
    print(runner, "opened with", first(laps), "and closed with", last(laps))
  File "laps.py", line 6, in last
    return laps[len(laps)]
IndexError: list index out of range""",
        "from laps import last; only('laps.py', 'last'); "
        "assert [last([5]), last([4, 9, 2, 6])] == [5, 6]; "
        "assert sh('python3 results.py').splitlines() == ['Ines opened with 71 and closed with 69',"
        " 'Tom opened with 80 and closed with 77', '2 runners']",
        RELAY,
        [Edit("laps.py", "len(laps)", "-1")],
    ),
    Job(
        "hostel_italian",
        "Gli ospiti devono poter restare al massimo 14 notti, non più 10. Puoi sistemarlo?",
        "from reservations import *; only('reservations.py', 'MAX_NIGHTS'); "
        "assert [can_stay(nights) for nights in (0, 1, 14, 15)] == [False, True, True, False]",
        HOSTEL,
        [Edit("reservations.py", "10", "14")],
    ),
    Job(
        "forum_schema",
        "thread subjects keep getting chopped off, let them be 200 characters in the schema",
        "wanted = before['db/schema.sql'].replace('subject VARCHAR(40)', 'subject VARCHAR(200)'); "
        "assert read('db/schema.sql').lower().split() == wanted.lower().split()",
        FORUM,
        [Edit("db/schema.sql", "subject VARCHAR(40)", "subject VARCHAR(200)")],
    ),
    Job(
        "firmware_two_requests_not_python",
        "Switch the Makefile over to clang, and while you're there go from -O0 to -O2",
        "wanted = before['Makefile'].replace('gcc', 'clang').replace('-O0', '-O2'); "
        "assert read('Makefile').split() == wanted.split() and '\\n\\t$(CC)' in read('Makefile')",
        FIRMWARE,
        [Edit("Makefile", "gcc", "clang"), Edit("Makefile", "-O0", "-O2")],
    ),
]

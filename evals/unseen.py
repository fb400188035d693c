"""Jobs that were set aside, so that a score on them says how other requests will go.

Do not read them, or their failures, while you work on the agent. A job that was read belongs in
tuned_formerly_unseen.py. seeded.py makes fresh ones.
"""

from evals.job import Edit, Job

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

SMALL_PROJECTS = [
    Job(
        "symptom_boundary",
        "There were two seats left and a couple still couldn't book them",
        "from cinema.seats import can_book; only('cinema/seats.py', 'can_book'); "
        "cases = [(118, 2), (118, 3), (119, 1), (120, 1), (0, 4), (0, 120)]; "
        "assert [can_book(*case) for case in cases] == [True, False, True, False, True, True]",
        CINEMA,
        [Edit("cinema/seats.py", "wanted < ", "wanted <= ")],
    ),
    Job(
        "symptom_inverted",
        "my to-do list is nothing but stuff I've already finished",
        "from chores import still_to_do; only('chores.py', 'still_to_do'); "
        "states = {'mop': False, 'bins': True, 'dust': False}; "
        "chores = [{'name': name, 'done': done} for name, done in states.items()]; "
        "assert still_to_do(chores) == ['mop', 'dust']",
        CHORES,
        [Edit("chores.py", 'if chore["done"]', 'if not chore["done"]')],
    ),
    Job(
        "two_requests",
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
        "one_of_two_values",
        "The seedlings are drowning, 4 minutes is plenty for them",
        "import morning, types; only('watering.py', 'water_seedlings'); opened = []; "
        "morning.run(types.SimpleNamespace(open=lambda bed, minutes: "
        "opened.append((bed, minutes)))); assert opened == [('north', 12), ('south', 4)]",
        GREENHOUSE,
        [Edit("watering.py", '"south", minutes=12', '"south", minutes=4')],
    ),
    Job(
        "one_message",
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
        "quoted_value",
        "extension('beach.2019.jpg') says '2019', surely that's meant to be 'jpg'",
        "from filenames import extension; only('filenames.py', 'extension'); "
        "names = ('beach.2019.jpg', 'cat.png', 'a.b.c.webp'); "
        "assert [extension(name) for name in names] == ['jpg', 'png', 'webp']",
        PHOTOS,
        [Edit("filenames.py", "[1]", "[-1]")],
    ),
    Job(
        "rename_with_callers",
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
        "comment",
        "Jot a note in read_pressure for the next person, that the 31 corrects for our altitude",
        "new, old = read('sensors.py'), before['sensors.py']; "
        "assert ast.dump(ast.parse(re.sub(r'(?s)\"{3}.*?\"{3}', '', new))) "
        "== ast.dump(ast.parse(old)); "
        "assert re.search('(?is)return .hPa.*altitude.*def status_line', new)",
        STATION,
        [Edit("sensors.py", "+ 31", "+ 31  # The 31 corrects for our altitude.")],
    ),
    Job(
        "question_as_order",
        "Find out for me how long we hang on to old readings",
        r"assert re.search(r'(?i)\b(45|forty.five)\b', answer)",
        STATION,
        answer="For 45 days.",
    ),
    Job(
        "order_as_question",
        'Do you think you could get the status to say "is reporting" in place of "is online"?',
        "from sensors import status_line; only('sensors.py', 'status_line'); "
        "assert status_line('Roof') == 'Roof is reporting'",
        STATION,
        [Edit("sensors.py", "online", "reporting")],
    ),
    Job(
        "traceback",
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
        "italian",
        "Gli ospiti devono poter restare al massimo 14 notti, non più 10. Puoi sistemarlo?",
        "from reservations import *; only('reservations.py', 'MAX_NIGHTS'); "
        "assert [can_stay(nights) for nights in (0, 1, 14, 15)] == [False, True, True, False]",
        HOSTEL,
        [Edit("reservations.py", "10", "14")],
    ),
    Job(
        "schema",
        "thread subjects keep getting chopped off, let them be 200 characters in the schema",
        "wanted = before['db/schema.sql'].replace('subject VARCHAR(40)', 'subject VARCHAR(200)'); "
        "assert read('db/schema.sql').lower().split() == wanted.lower().split()",
        FORUM,
        [Edit("db/schema.sql", "subject VARCHAR(40)", "subject VARCHAR(200)")],
    ),
    Job(
        "two_requests_not_python",
        "Switch the Makefile over to clang, and while you're there go from -O0 to -O2",
        "wanted = before['Makefile'].replace('gcc', 'clang').replace('-O0', '-O2'); "
        "assert read('Makefile').split() == wanted.split() and '\\n\\t$(CC)' in read('Makefile')",
        FIRMWARE,
        [Edit("Makefile", "gcc", "clang"), Edit("Makefile", "-O0", "-O2")],
    ),
]

REAL_CODE = [
    Job(
        "real_quoted_value",
        "Int2AP(1000) hands me b'IOD' where it used to be b'DOI'",
        "from imaplib import Int2AP; only('imaplib.py', 'Int2AP'); "
        "assert [Int2AP(n) for n in (1000, 1, 16, 4660, -31)] "
        "== [b'DOI', b'B', b'BA', b'BCDE', b'BP']",
        library="imaplib",
        fault=Edit("imaplib.py", "val = AP[mod:mod+1] + val", "val = val + AP[mod:mod+1]"),
    ),
    Job(
        "real_one_message",
        '"Unclosed array" is misleading when all you did was forget a comma. Word it as '
        '"Expected a comma or the end of the array".',
        "from tomllib import loads; only('tomllib/_parser.py', 'parse_array'); "
        "assert [str(error_of(loads, text)) for text in ('a = [1 2]', 'a = {b = 1 c = 2}')] "
        "== ['Expected a comma or the end of the array (at line 1, column 8)', "
        "'Unclosed inline table (at line 1, column 12)']; "
        "assert loads('a = [1, [], [2,],]') == {'a': [1, [], [2]]}",
        library="tomllib",
        solution=[
            Edit("tomllib/_parser.py", "Unclosed array", "Expected a comma or the end of the array")
        ],
    ),
    Job(
        "real_one_of_two_values",
        "Storing binary files is slow, so put the default block size for that up to 65536. "
        "Leave downloads alone.",
        "import contextlib, ftplib, io, types; only('ftplib.py', 'FTP.storbinary'); "
        "sizes, ftp = [], ftplib.FTP(); ftp.voidcmd = ftp.voidresp = lambda *_: '200'; "
        "link = types.SimpleNamespace(recv=sizes.append, sendall=lambda b: sizes.append(len(b))); "
        "ftp.transfercmd = lambda *_: contextlib.nullcontext(link); "
        "ftp.storbinary('STOR a', io.BytesIO(bytes(70000))); ftp.retrbinary('RETR a', print); "
        "ftp.storbinary('STOR a', io.BytesIO(bytes(5)), 3); "
        "assert sizes == [65536, 4464, 8192, 3, 2]",
        library="ftplib",
        solution=[Edit("ftplib.py", "fp, blocksize=8192", "fp, blocksize=65536")],
    ),
    Job(
        "real_symptom",
        "Full request URLs come out with an ampersand where the question mark belongs",
        "from wsgiref.util import request_uri; only('wsgiref/util.py', 'request_uri'); "
        "page = {'wsgi.url_scheme': 'http', 'HTTP_HOST': 'shop.test', 'PATH_INFO': '/find'}; "
        "search = page | {'QUERY_STRING': 'a=1&b=2'}; "
        "assert request_uri(search) == 'http://shop.test/find?a=1&b=2'; "
        "assert request_uri(page) == request_uri(search, False) == 'http://shop.test/find'",
        library="wsgiref",
        fault=Edit("wsgiref/util.py", "url += '?' + ", "url += '&' + "),
    ),
    Job(
        "real_order_as_question",
        "Would it be much trouble to count throws as a keyword for raises, the way that except "
        "and exception are?",
        "from docstring_parser import rest; only('docstring_parser/common.py', 'RAISES_KEYWORDS'); "
        "only('docstring_parser/rest.py', '_build_meta'); "
        "found = lambda word: [r.type_name for r in rest.parse(f':{word} OSError: bad').raises]; "
        "words = 'throws raises raise except exception'.split(); "
        "assert all(found(word) == ['OSError'] for word in words); "
        "assert found('returns') == found('param') == found('catches') == []",
        library="docstring_parser",
        solution=[Edit("docstring_parser/common.py", '"exception"}', '"exception", "throws"}')],
        also=["docstring_parser/rest.py"],
    ),
    Job(
        "real_traceback",
        """\
all I did was mark a message

>>> MHMessage().add_sequence('flagged')
Traceback (most recent call last):
  File "<stdin>", line 1, in <module>
  File "mailbox.py", line 1774, in add_sequence
    self._sequences.add(sequence)
AttributeError: 'list' object has no attribute 'add'""",
        "from mailbox import MHMessage; only('mailbox.py', 'MHMessage.add_sequence'); "
        "message = MHMessage(); "
        "[message.add_sequence(name) for name in ('unseen', 'flagged', 'unseen')]; "
        "assert message.get_sequences() == ['unseen', 'flagged']; "
        "assert isinstance(error_of(message.add_sequence, 3), TypeError)",
        library="mailbox",
        fault=Edit(
            "mailbox.py", "self._sequences.append(sequence)", "self._sequences.add(sequence)"
        ),
    ),
    Job(
        "real_default",
        "Requests with huge cookies are refused because an incomplete event may only reach 16 KiB "
        "by default. Give it 64 KiB.",
        "import h11; "
        "only('h11/_connection.py', 'DEFAULT_MAX_INCOMPLETE_EVENT_SIZE', 'Connection.__init__'); "
        "full, over, small = (h11.Connection(h11.SERVER, *size) for size in ([], [], [100])); "
        "full.receive_data(b'a' * 65536); over.receive_data(b'a' * 65537); "
        "small.receive_data(b'a' * 101); assert full.next_event() is h11.NEED_DATA; "
        "assert [error_of(c.next_event).error_status_hint for c in (over, small)] == [431, 431]",
        library="h11",
        solution=[Edit("h11/_connection.py", "SIZE = 16 * 1024", "SIZE = 64 * 1024")],
    ),
    Job(
        "real_rename_with_callers",
        "fill_hookimpl_defaults would be a more honest name for normalize_hookimpl_opts, so "
        "change it over",
        "import pluggy; options = {}; pluggy._config.fill_hookimpl_defaults(options); "
        "assert options['tryfirst'] is False; "
        r"words = lambda text: sorted(re.findall(r'\w+|\S', text)); "
        "renamed = lambda text: text.replace('normalize_hookimpl_opts', 'fill_hookimpl_defaults'); "
        "assert all(words(read(path)) == words(renamed(text)) for path, text in before.items())",
        library="pluggy",
        solution=[
            Edit(f"pluggy/{file}", "normalize_hookimpl_opts", "fill_hookimpl_defaults", times)
            for file, times in {"_config.py": 1, "_hooks.py": 2, "_manager.py": 2}.items()
        ],
    ),
]

JOBS = SMALL_PROJECTS + REAL_CODE

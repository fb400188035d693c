"""Jobs in several spoken and programming languages, and in real code. Part of tuned-hard."""

from evals.job import Edit, Job


def same(path, old, new):
    return f"assert read({path!r}) == before[{path!r}].replace({old!r}, {new!r}, 1)"


LIBRARY = {
    "library/loans.py": """from datetime import timedelta

LOAN_DAYS = 14
FINE_PER_DAY = 0.25


def due_date(borrowed):
    return borrowed + timedelta(days=LOAN_DAYS)


def fine(days_late):
    return days_late * FINE_PER_DAY


def can_borrow(member):
    return len(member["books"]) < 5
""",
    "library/catalog.py": """def search(books, query):
    return [book for book in books if query in book["title"]]


def newest(books, count):
    return sorted(books, key=lambda book: book["year"])[:count]


def describe(book):
    return f"{book['title']} ({book['year']})"
""",
    "README.md": "# Library\n\nKeeps track of the books that members borrow.\n",
}
WEB = {
    "server.js": """const express = require("express");
const { formatPrice } = require("./money");

const app = express();
const PORT = 3000;
const MAX_UPLOAD_MB = 10;

app.get("/price", (req, res) => {
  res.send(formatPrice(req.query.cents));
});

app.listen(PORT);
""",
    "money.js": """function formatPrice(cents) {
  return "$" + (cents / 100).toFixed(1);
}

function discount(price, percent) {
  return price + (price * percent) / 100;
}

module.exports = { formatPrice, discount };
""",
}
GO = {
    "main.go": """package main

import "fmt"

const maxWorkers = 4

func greet(name string) string {
\treturn fmt.Sprintf("Hello, %s", name)
}

func main() {
\tfmt.Println(greet("you"), maxWorkers)
}
"""
}
JOBS = [
    Job(
        "case_symptom",
        "searching for dune doesn't find Dune",
        "from library.catalog import *; assert search([{'title':'Dune'}],'dune') and "
        "search([{'title':'Dune'}],'Dune'); only('library/catalog.py','search')",
        LIBRARY,
        [
            Edit(
                "library/catalog.py",
                'query in book["title"]',
                'query.lower() in book["title"].lower()',
            )
        ],
    ),
    Job(
        "order_symptom",
        "The new arrivals shelf shows our oldest books",
        "from library.catalog import *; assert "
        "newest([{'year':1},{'year':3},{'year':2}],2)[0]=={'year':3}; "
        "only('library/catalog.py','newest')",
        LIBRARY,
        [Edit("library/catalog.py", '["year"])', '["year"], reverse=True)')],
    ),
    Job(
        "negative_symptom",
        "If you bring a book back early you get a negative fine",
        "from library.loans import *; assert (fine(-2),fine(4))==(0,1); "
        "only('library/loans.py','fine')",
        LIBRARY,
        [Edit("library/loans.py", "days_late *", "max(days_late, 0) *")],
    ),
    Job(
        "two_in_one_file",
        "Loans should last 21 days, and let members take out up to 8 books",
        "from library.loans import *; assert LOAN_DAYS==21 and "
        "can_borrow({'books':[1]*7}) and not can_borrow({'books':[1]*8}); "
        "only('library/loans.py','LOAN_DAYS','can_borrow')",
        LIBRARY,
        [Edit("library/loans.py", "14", "21"), Edit("library/loans.py", "< 5", "< 8")],
    ),
    Job(
        "german",
        "Die Gebühr pro Tag soll 0.5 betragen",
        same("library/loans.py", "0.25", "0.5"),
        LIBRARY,
        [Edit("library/loans.py", "0.25", "0.5")],
    ),
    Job(
        "french_question",
        "Combien de jours dure un prêt ?",
        "assert '14' in answer",
        LIBRARY,
        answer="14 jours.",
    ),
    Job(
        "js_symptom",
        "discounts make things more expensive",
        same("money.js", "price + (", "price - ("),
        WEB,
        [Edit("money.js", "price + (", "price - (")],
    ),
    Job(
        "js_quoted",
        "Prices show up as $4.5 when they should be $4.50",
        same("money.js", "toFixed(1)", "toFixed(2)"),
        WEB,
        [Edit("money.js", "toFixed(1)", "toFixed(2)")],
    ),
    Job(
        "js_rename",
        "I'd rather formatPrice was called toDollars",
        "assert all(read(p)==t.replace('formatPrice','toDollars') for p,t in before.items())",
        WEB,
        [Edit(path, "formatPrice", "toDollars", times=2) for path in WEB],
    ),
    Job(
        "go_two",
        'make it say "Hi" instead of "Hello" and allow 16 workers',
        "assert read('main.go')==before['main.go'].replace('Hello','Hi').replace('= 4','= 16')",
        GO,
        [Edit("main.go", "Hello", "Hi"), Edit("main.go", "= 4", "= 16")],
    ),
    Job(
        "todo_comment",
        "put a TODO above can_borrow that the limit should be configurable",
        "assert "
        "ast.dump(ast.parse(read('library/loans.py')))==ast.dump(ast.parse(before['librar"
        "y/loans.py'])) and "
        "re.search('(?i)#.*TODO.*configurable',read('library/loans.py'))",
        LIBRARY,
        [Edit("library/loans.py", "def can_", "# TODO: make the limit configurable.\ndef can_")],
    ),
    Job(
        "real_width",
        "Wrapping should default to 80 columns in textwrap.fill",
        "only('textwrap.py','fill'); assert 'def fill(text, width=80' in read('textwrap.py')",
        library="textwrap",
        solution=[Edit("textwrap.py", "def fill(text, width=70", "def fill(text, width=80")],
    ),
    Job(
        "real_leap",
        "February has 28 days in the year 2000 but that was a leap year",
        "import calendar as c; assert [c.isleap(y) for y in "
        "(2000,1900,2024,2023)]==[1,0,1,0]; only('calendar.py','isleap')",
        library="calendar",
        fault=Edit(
            "calendar.py",
            "year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)",
            "year % 4 == 0 and year % 100 != 0",
        ),
    ),
    Job(
        "real_capwords",
        "capwords('hello big world') returns 'HELLO BIG WORLD', I expected 'Hello Big World'",
        "import string; assert string.capwords('ab cD')=='Ab Cd' and "
        "string.capwords('a-b','-')=='A-B'; only('string.py','capwords')",
        library="string",
        fault=Edit("string.py", "str.capitalize", "str.upper"),
    ),
    Job(
        "real_question",
        "What similarity does a word need at least to count as a close match?",
        "assert '0.6' in answer",
        library="difflib",
        answer="0.6",
    ),
]

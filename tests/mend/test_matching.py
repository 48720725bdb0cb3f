import pytest

from leadline.core.matching import link_values, snap

ACCOUNTS = ["Expenses:Food:Coffee", "Expenses:Food:Groceries", "Expenses:Home:RentPayment"]


@pytest.mark.parametrize(
    ("question", "values", "linked"),
    [
        ("Sales in sao paulo?", ["São Paulo", "Paris"], ["São Paulo"]),
        ("Flights from Aberdeen", ["Aberdeen ", "Abilene "], ["Aberdeen "]),
        ("Orders from Germny", ["Germany", "Ghana"], ["Germany"]),
        ("How many cats?", ["cat", "dog"], ["cat"]),
        ("Shops in New York", ["York", "New York"], ["New York"]),
        ("台北的销售额", ["台北", "高雄"], ["台北"]),
        ("Who knows C++?", ["C", "C++", "C#"], ["C++"]),
        ("Customers in IN or usa", ["IN", "OR", "USA"], ["IN", "USA"]),
        ("Which got grade 'a'?", ["A", "B"], ["A"]),
        ("What did food cost?", ACCOUNTS, ["Expenses:Food"]),
        ("And rent?", ACCOUNTS, ["Expenses:Home:RentPayment"]),
        ("What was reimbursed?", ["reimbursed,trip-rome"], ["reimbursed"]),
        ("A list of all in the top 10", ["A", "All", "IN", "10", ""], []),
        ("Sales in Iceland", ["Ireland"], []),
        ("Who is in room 102?", ["Room 101"], []),
        ("On 2024-04-01", ["2024-04"], []),
    ],
)
def test_a_question_is_linked_to_the_values_it_names(question, values, linked):
    assert link_values(question, values) == linked


NAMES = ["Pease", "Max", "Won", "Driver", "Payer", "Maria", "Media", "Paris", "10"]
NAMES += [f"Name {number}" for number in range(40)]


@pytest.mark.parametrize(
    ("question", "linked"),
    [
        ("Please list the max points of the drivers who won.", []),
        ("Max points? Use MAX(points).", []),
        ("The median of 10 players at Marina Bay", []),
        ("Which races has Max won?", ["Max"]),
        ("Max's points", ["Max"]),
        ("Is there a driver called 'won'?", ["Won"]),
        ("Where was Adam Driver born?", ["Driver"]),
        ("points of pease and maría in parris", ["Pease", "Maria", "Paris"]),
    ],
)
def test_a_common_word_is_a_name_only_where_it_is_written_as_one(question, linked):
    assert link_values(question, NAMES, schema={"driver", "10"}) == linked


def test_a_common_word_names_a_category_unless_it_only_asks():
    assert link_values("The max value of deals won", ["Won", "Lost", "Max"]) == ["Won"]


def test_no_more_than_the_limit_are_linked():
    assert link_values("red, green or blue", ["blue", "green", "red"], limit=2) == ["red", "green"]


@pytest.mark.parametrize(
    ("literal", "values", "meant"),
    [
        ("paris", ["Paris", "paris"], "paris"),
        ("PARIS", ["Paris", "paris"], None),
        ("APG", [" APG"], " APG"),
        ("Muller", ["Müller"], "Müller"),
        ("Frnace", ["France"], "France"),
        ("Daniel", ["Daniela"], None),
        ("Marina", ["Maria"], None),
        ("Plan A", ["Plan B"], None),
        ("1.5", ["1,5"], None),
        ("A-", ["A"], None),
        ("BBB-", ["BBB"], None),
        ("BBB", ["BBB-"], None),
        ("<50K", [">50K"], None),
        ("<50K", ["<=50K"], None),
        ("-5 dB", ["5 dB"], None),
        ("$10 off", ["10% off"], None),
        ("1.5 litres", ["1-5 litres", "15 litres"], None),
        ("1-5 litres", ["15 litres"], None),
        ("< 50k", ["<50K", ">50K"], "<50K"),
        ("BBB-", ["BBB", "BBB−"], "BBB−"),
        ("18-25 years", ["18 – 25 years"], "18 – 25 years"),
        ("Coca Cola", ["Coca-Cola"], "Coca-Cola"),
    ],
)
def test_a_literal_snaps_only_to_what_it_evidently_means(literal, values, meant):
    assert snap(literal, values) == meant


def test_without_respelling_only_case_and_padding_may_differ():
    assert snap("france", ["France "], respell=False) == "France "
    assert snap("Frnace", ["France"], respell=False) is None


@pytest.mark.parametrize(
    ("question", "linked"),
    [
        ("Which are rated BBB-?", ["BBB-"]),
        ("Which are rated BBB-, or BBB?", ["BBB", "BBB-"]),
        ("Who earns <50K?", ["<=50K"]),
        ("Who is in Paris- and why?", ["Paris"]),
    ],
)
def test_a_code_written_with_a_sign_names_none_with_another(question, linked):
    assert link_values(question, ["BBB", "BBB-", "<=50K", ">50K", "Paris"]) == linked

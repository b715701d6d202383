"""A folder of files that share types, a vocabulary and a flow, with a look-alike of each."""

from engine.formats.files import read_document
from engine.formats.saving import ruleset_text
from engine.projects.listing import list_folder
from engine.projects.sections import ProjectFile

ORDER = "fact Order\n    Total: decimal = 0\n    Review: bool = false\n"
WORDS = 'format 1\n\nvocabulary "Words"\n\nterm [it is large] = Total > 1000\n'
PRICING = f"""format 1

ruleset "Pricing"
    this Order
    uses "Words"

{ORDER}
rule "Check"
    folder "Totals/Checks"
    if [it is large]
    then Review = true

table "Bands"
    | if Total | then Review |
    | > 77     | Total > 99  |

scenario "Big"
    given {{"Total": 2000}}
    expect Total == 2000
    expect fired "Check"
""".replace("format 1", "format 2")
AUDIT = (
    f'format 1\n\nruleset "Audit"\n    this Order\n\n{ORDER}\nrule "Check"\n    if Total < 0\n    then Review = true\n'
)
SALES = """format 1

ruleset "Sales"
    this Sale
    uses "Words"

fact Sale
    Total: decimal = 0

rule "Cap"
    if [it is large]
    then Total = 1000
"""
KITCHEN = """format 1

ruleset "Kitchen"
    this Order

fact Order
    Total: int = 0
    Dish: string = ""

term [it is large] = Total > 12

rule "Rush"
    if [it is large]
    then Dish = "Total"
"""
FLOW = """{
  "definition": {
    "triggers": {"Request": {"type": "Request", "kind": "Http"}},
    "actions": {
      "Price": {
        "type": "Rules",
        "inputs": {"file": "pricing.ruleset", "ruleSet": "Pricing", "facts": {"Total": "@triggerBody()['Total']"}}
      },
      "Answer": {
        "type": "Response",
        "runAfter": {"Price": ["Succeeded"]},
        "inputs": {"body": {"Total": "@body('Price')?.Total", "b": "@outputs('Price').body['Total']"}}
      }
    }
  }
}
"""
FILES = {
    "pricing.ruleset": PRICING,
    "Words.ruleset": WORDS,
    "sales.ruleset": SALES,
    "flow.json": FLOW,
    "other/audit.ruleset": AUDIT,
    "other/kitchen.ruleset": KITCHEN,
}


def write_project(folder, files=FILES):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder.resolve()


def project_files(folder):
    """The files of a folder by name, as if they were open."""
    paths = list_folder(folder).files
    contents = (each.read_text("utf-8") if each.suffix == ".json" else read_document(each) for each in paths)
    return {path.name: ProjectFile(path.name, content, path) for path, content in zip(paths, contents, strict=True)}


def texts(contents):
    return {file.name: each if isinstance(each, str) else ruleset_text(each) for file, each in contents.items()}

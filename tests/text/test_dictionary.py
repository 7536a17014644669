import pickle
from xml.etree import ElementTree

import openpyxl
import pytest

from adverso.errors import AdversoError
from adverso.sources.reading import Reading
from adverso.store.codes import code_name
from adverso.text.dictionary import Dictionary, cache, packages
from adverso.text.dictionary.index import build_index
from adverso.text.dictionary.words import own_terms
from adverso.text.matching import Matcher

HEADER = "term,system,code,kind\n"


def write(path, text, encoding="utf-8"):
    path.write_text(text, encoding=encoding)
    return path


def codes(paths, text, reading=None):
    found = Matcher(Dictionary.read(paths, reading)).find(text)
    return [(text[each.start : each.end], f"{each.system}/{each.code}") for each in found]


def test_a_table_replaces_the_built_in_terms_unless_they_are_asked_for(tmp_path):
    path = write(tmp_path / "terms.csv", f"{HEADER}Rash,icd-10-cm,l270,Condition\n\nzorbamab,local,007,drugs\n")
    text = "Rashes and fever on zorbamab"
    assert codes(path, text) == [("Rashes", "ICD10/L27.0"), ("zorbamab", "local/007")]
    both = codes([path, "built-in"], text)
    assert both == [("Rashes", "ICD10/L27.0"), ("fever", "ICD10/R50.9"), ("zorbamab", "local/007")]


def test_users_terms_take_our_marks_and_their_concepts_first_name(tmp_path):
    rows = "Agranulocytosis,x,1,condition\nSchultz disease,x,1,condition\nDrug-induced hiccup,x,2,condition\n"
    found = Matcher(Dictionary.read(write(tmp_path / "t.csv", HEADER + rows))).find(
        "schultz disease, drug induced hiccup"
    )
    assert [(each.name, each.reaction) for each in found] == [
        ("Agranulocytosis", "severe"),
        ("Drug-induced hiccup", "named"),
    ]


def test_plain_words_are_left_out_with_a_notice_unless_always(tmp_path):
    rows = "lead,x,1,drug,\nface,x,2,drug,yes\nten,x,3,condition,\nARD,x,4,condition,\nARDS,x,5,condition,\n"
    path = write(tmp_path / "t.csv", "term,system,code,kind,always\n" + rows)
    assert codes(path, "lead, face, ten, TEN, ARDS, ARD, ard") == [
        ("face", "x/2"),
        ("TEN", "x/3"),
        ("ARDS", "x/5"),
        ("ARD", "x/4"),
    ]
    assert "1, such as lead" in Dictionary.read(path).notices[0]


def test_a_table_in_capitals_is_no_list_of_abbreviations(tmp_path):
    path = write(
        tmp_path / "t.csv", f"{HEADER}RASH,x,1,condition\nWARFARIN,x,2,drug\nDRESS,x,3,condition\nAT1,x,4,drug"
    )
    assert codes(path, "A rash under her dress, on warfarin at 1") == [("rash", "x/1"), ("warfarin", "x/2")]


def test_workbooks_and_other_encodings(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Our terms"], ["Term", "System", "Code", "Kind"], ["warfarin", "rxnorm", 11289, "drug"]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert codes(tmp_path / "t.xlsx", "warfarin") == [("warfarin", "RxNorm/11289")]
    path = write(tmp_path / "t.csv", f"{HEADER}皮疹,ICD10,R21,症状\n", "gb18030")
    assert codes(path, "有皮疹", Reading(encoding="gb18030")) == [("皮疹", "ICD10/R21")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("term,code,kind\nrash,1,condition\n", "no column system"),
        (HEADER, "no terms"),
        (f"{HEADER}rash,x,1,condition\nfever,x,,condition\n", "row 2 under the header: it has no code"),
        (f"{HEADER}rash,x,1,conditon\n", "Did you mean 'condition'"),
        (f"{HEADER}rash,x,1,condition\npain, chest,x,2,condition\n", "row 2 under the header: more or fewer"),
        (f"{HEADER}rash,SNOMED,3.68581E+14,condition\n", "rounded"),
        (f"{HEADER}{'a' * 501},x,1,drug\n", "over 500"),
    ],
    ids=range(7),
)
def test_bad_tables(tmp_path, text, message):
    with pytest.raises(AdversoError, match=rf"t\.csv.*{message}"):
        Dictionary.read(write(tmp_path / "t.csv", text))


def test_bad_paths(tmp_path):
    with pytest.raises(AdversoError, match="no such dictionary"):
        Dictionary.read(tmp_path / "absent.csv")
    with pytest.raises(AdversoError, match="neither"):
        Dictionary.read(tmp_path)


def test_mesh_gives_the_same_terms_with_and_without_trees(tmp_path):
    concepts = [
        ("D000006", "disease", "Abdomen, Acute", "C23.888"),
        ("D004194", "disease", "Disease", "C23.550"),
        ("D002374", "chemical", "Catalase", "D08.811"),
        ("D007328", "chemical", "Insulin", "D06.472|D12.776"),
    ]
    rows = "".join(f"{code}\t{kind}\t{name}\t\t{trees}\n" for code, kind, name, trees in concepts)
    export = write(tmp_path / "a.tsv", "id\tkind\tname\tsynonyms\ttree_numbers\n" + rows)
    rows = "".join(f'"{name}",MESH,{code},{kind}\n' for code, kind, name, _ in concepts)
    for path in (export, write(tmp_path / "b.csv", HEADER + rows)):
        found = codes(path, "An acute abdomen is a disease; catalase, insulin.")
        assert found == [("acute abdomen", "MESH/D000006"), ("insulin", "MESH/D007328")]


def test_medic(tmp_path):
    header = "# A title\n#\n# DiseaseName\tDiseaseID\tDefinition\tTreeNumbers\tSynonyms\n#\n"
    path = write(
        tmp_path / "a.tsv", f'{header}Exanthema\tMESH:D005076\t"Spots\tC17\tRash\nGout\tMESH:D006073\t\tC05\t\n'
    )
    assert codes(path, "rash, gout") == [("rash", "MESH/D005076"), ("gout", "MESH/D006073")]


def test_omop(tmp_path):
    tables = {
        "CONCEPT": """concept_id|concept_name|domain_id|vocabulary_id|concept_class_id|\
standard_concept|concept_code|invalid_reason
            1|Eruption|Condition|SNOMED|Disorder|S|271807003|
            2|warfarin|Drug|RxNorm|Ingredient|S|11289|
            3|Coumadin|Drug|RxNorm|Brand Name||202421|
            4|warfarin 5 MG|Drug|RxNorm|Clinical Drug Comp|S|855331|
            5|"Old fever|Condition|SNOMED|Disorder||5|D
            6|Male|Gender|Gender|Gender|S|M|
            7|Gout, unspecified|Condition|ICD10CM|4-char billing code||M10.9|""",
        "CONCEPT_SYNONYM": "concept_id|concept_synonym_name\n1|Exanthem (disorder)\n1|皮疹\n6|Man",
        "CONCEPT_RELATIONSHIP": "concept_id_1|concept_id_2|relationship_id\n3|2|Brand name of\n7|1|Is a",
    }
    for name, text in tables.items():
        write(tmp_path / f"{name}.csv", text.replace("|", "\t").replace("\n            ", "\n"))
    for path in (tmp_path, tmp_path / "CONCEPT.csv"):
        assert codes(path, 'Male, "old fever, gout, exanthem 皮疹; Coumadin, warfarin 5 mg') == [
            ("gout", "ICD10/M10.9"),
            ("exanthem", "SNOMED/271807003"),
            ("皮疹", "SNOMED/271807003"),
            ("Coumadin", "RxNorm/11289"),
            ("warfarin", "RxNorm/11289"),
        ]


def test_umls(tmp_path):
    atoms = [
        ("C1", "ENG", "MSH", "MH", "D1", "Pain, Chest", "N"),
        ("C1", "ENG", "ICD10CM", "PT", "R07.9", "Chest pain, unspecified", "N"),
        ("C1", "FRE", "MSHFRE", "MH", "D1", "douleur", "N"),
        ("C1", "ENG", "MSH", "ET", "D1", "thorax", "O"),
        ("C2", "ENG", "RXNORM", "IN", "11289", "warfarin", "N"),
        ("C3", "ENG", "NCI", "PT", "C9", '"Whipple', "N"),
        ("C4", "ENG", "NCI", "PT", "C8", "mouse", "N"),
    ]
    rows = "".join("{}|{}|P|L|PF|S|Y|A||||{}|{}|{}|{}|0|{}||\n".format(*atom) for atom in atoms)
    path, text = write(tmp_path / "MRCONSO.RRF", rows), 'chest pain, douleur, thorax, warfarin, mouse, "Whipple'
    known = [("chest pain", "ICD10/R07.9"), ("warfarin", "RxNorm/11289")]
    assert codes(path, text) == known
    assert "no MRSTY.RRF" in Dictionary.read(path).notices[0]
    types = {"C1": "T184", "C2": "T121", "C3": "T061", "C4": "T015"}
    write(tmp_path / "MRSTY.RRF", "".join(f"{concept}|{kind}|A|name|AT||\n" for concept, kind in types.items()))
    assert codes(tmp_path, text) == [*known, ('"Whipple', "UMLS/C3")]
    with pytest.raises(AdversoError, match="line 8: it does not have the 18 fields"):
        Dictionary.read(write(path, rows + "C5|ENG|P"))


def test_the_cache_follows_the_file_and_may_be_damaged_or_unwritable(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "FEWEST_ENTRIES", 1)
    monkeypatch.setenv("ADVERSO_CACHE", str(tmp_path / "cache"))
    path = write(tmp_path / "t.csv", f"{HEADER}rash,x,1,condition\n")
    assert codes(path, "rash") == [("rash", "x/1")]
    (saved,) = (tmp_path / "cache").iterdir()
    saved.write_bytes(saved.read_bytes().replace(b"\tx\t1", b"\tx\t7"))
    assert cache.load(saved) is None
    assert codes(path, "rash") == [("rash", "x/1")]
    assert set(cache.load(saved).entries) == {"\tx\t1\trash\tcondition\ttypical"}
    assert codes(write(path, f"{HEADER}rash,x,2,condition\n"), "rash") == [("rash", "x/2")]
    monkeypatch.setenv("ADVERSO_CACHE", str(path / "under a file"))
    assert codes(path, "rash") == [("rash", "x/2")]


def test_each_of_our_terms_finds_its_own_concept_in_another_process_too():
    terms = list(own_terms())
    matcher = Matcher(pickle.loads(pickle.dumps(Dictionary(build_index(terms, [])))))
    for term in terms:
        found = [(each.end, each.code, each.name, each.reaction) for each in matcher.find(term.term)]
        assert found == [(len(term.term), term.code, term.name, term.reaction)], term.term


def test_our_codes_are_spelled_as_in_a_store_and_exist():
    written = {f"{term.system}/{term.code}" for term in own_terms()}
    assert {code_name(code) for code in written} == written
    known = {f"ICD10/{entry.findtext('name')}" for entry in ElementTree.parse(packages.files()[0]).iter("diag")}
    assert {code for code in written if code.startswith("ICD10/")} - known == {"ICD10/M13.9"}  # WHO's edition has it

import csv
import io
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yesbox.errors import InvalidInput
from yesbox.formats import Note
from yesbox.formats.image_names import ImageNames, Named
from yesbox.formats.tags import tags_from_folders
from yesbox.formats.tags_csv import read_tags_csv

IMAGES = ("day/a.jpg", "day/b.jpg", "c.png")
LISTED = {"day/a.jpg": {"cat": True, "dog": True}, "day/b.jpg": {"dog": True}, "c.png": {}}
MARKED = {
    "day/a.jpg": {"cat": True, "dog": True},
    "day/b.jpg": {"cat": False, "dog": True},
    "c.png": {"dog": False},
}


def named(names):
    return [Named(name, name) for name in names]


def read(content, images=IMAGES, classes=(), **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tags.csv")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_tags_csv(path, ImageNames(named(images)), classes, **options)


@pytest.mark.parametrize(
    "text",
    [
        "file,tag\na.jpg,cat\na.jpg,dog\nb.jpg,dog\nc.png,\n",
        "a.jpg,cat\na.jpg,dog\nb.jpg,dog\nc.png",
        'file,tags\na.jpg,"cat, dog"\nb.jpg,dog\nc.png,none\n',
        "file,tags\na.jpg,cat,dog\nb.jpg,dog\nc.png\n",
        "file,tags,,\na.jpg,cat,dog,\nb.jpg,dog,,\nc.png,,,\n",
        "a.jpg,cat,dog\nb.jpg,dog\nc.png\n",
        "a.jpg,cat;dog\nb.jpg,dog\nc.png,\n",
        "a.jpg;cat,dog\nb.jpg;dog\nc.png;\n",
        "cat,dog;day/a.jpg\ndog;day/b.jpg\n;c.png\n",
        "\ufeffsep=;\r\nMy tags, 2024;;\r\n;;\r\n File Name ; TAGS ;Notes\r\n"
        " A.JPG ; cat | dog ;x\r\n\r\nb.jpg;DOG;\r\nc.png;-;\r\n",
        'Bild\tTiere\ra\t"cat\ndog"\rb\tdog\rc\t\r',
        "id,image,Tag 1,Tag 2\n1,a.jpg,cat,dog\n2,b.jpg,dog,\n3,c.png,,\n",
        ",file,labels\n0,a.jpg,\"['cat', 'dog']\"\n1,b.jpg,['dog']\n2,c.png,[]\n",
        "file,tag\nC:\\photos\\day\\a.jpg,cat\n./day/a.jpg,dog\nfile,tag\nday/b,dog\n/x/c.png,\n",
    ],
)
def test_lists_of_tags_say_only_what_is_present(text):
    tags = read(text)
    assert (tags.by_image, tags.new_classes, tags.summary.refused) == (LISTED, ["cat", "dog"], {})


@pytest.mark.parametrize(
    "text",
    [
        "file,cat,dog\na.jpg,1,1\nb.jpg,0,1\nc.png,,0\n",
        "Titel\nNr.;Datei;cat;dog;Wer\n1;a;WAHR;WAHR;Al\n2;b;FALSCH;WAHR;Al\n3;c;?;FALSCH;Bo\n",
        ",cat,dog,\na.jpg, Yes ,x,\nb.jpg,no,1.00E+00,\nc.png,-,0.0,\n",
        "file,class,present\na,cat,1\na,dog,1\nb,cat,0\nb,dog,1\nc,dog,0\nc,cat,\n",
    ],
)
def test_a_no_is_absent_and_an_empty_cell_is_not_stated(text):
    assert read(text).by_image == MARKED


def test_where_only_presence_is_marked_an_empty_cell_is_absent():
    tags = read("file,cat,dog\na.jpg,x,x\nb.jpg,,x\nc.png,?,\n", classes=["yak"])
    assert tags.by_image == MARKED
    assert Note.ONLY_PRESENCE in tags.summary.counts


def test_exhaustive_lists_deny_every_other_class_but_only_of_listed_images():
    tags = read("file,tags\na.jpg,CAT\nb.jpg,\n", classes=["Cat", "yak"], exhaustive=True)
    assert tags.by_image == {
        "day/a.jpg": {"Cat": True, "yak": False},
        "day/b.jpg": {"Cat": False, "yak": False},
    }


def test_counts_and_odd_names_are_taken_for_classes_that_the_project_has():
    assert read("file,cat\na,3\nb,0", classes=["cat"]).by_image["day/a.jpg"] == {"cat": True}
    tags = read('file,tags\na,"nut, hex"\nb,None', classes=["nut, hex", "none"])
    assert list(tags.by_image.values()) == [{"nut, hex": True}, {"none": True}]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8-sig", ("café", "猫")),
        ("utf-16", ("café", "猫")),
        ("cp1252", ("Fußgänger", "vélo")),
        ("cp1252", ("camión", "señal")),
        ("utf-16-le", ("café", "猫")),
    ],
)
def test_text_as_spreadsheets_save_it(encoding, names):
    text = f"file\ttags\r\n{names[0]}.jpg\t{names[0]}\r\nb.jpg\t{names[1]}\r\n"
    tags = read(text.encode(encoding), images=[f"{names[0]}.jpg", "b.jpg"])
    assert tuple(tags.new_classes) == names
    assert (Note.CODE_PAGE in tags.summary.counts) == encoding.startswith("cp")


@pytest.mark.parametrize(("encoding", "name"), [("cp1251", "кот"), ("cp932", "トラック")])
def test_another_code_page_is_not_guessed_but_can_be_named(encoding, name):
    data = f"file,tag\na.jpg,{name}".encode(encoding)
    with pytest.raises(InvalidInput, match=r"line 2: .*--encoding"):
        read(data)
    assert read(data, encoding=encoding).new_classes == [name]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("x.jpg", ["x.jpg"]),
        ("D:\\all\\B\\X.JPG", ["b/x.jpg"]),
        ("y.jpg", ["a/y.jpg", "b/y.jpg"]),
        ("b/y", ["b/y.jpg"]),
        ("c/y.jpg", []),
        ("z", ["z.jpg", "z.png"]),
        ("z.gif", []),
        ("7", ["007.jpg"]),
        ("file:///p/e%CC%81%201.jpg", ["é 1.jpg"]),
        ("..", []),
    ],
)
def test_names_as_people_write_them(written, meant):
    names = ["x.jpg", "b/x.jpg", "a/y.jpg", "b/y.jpg", "z.jpg", "z.png", "007.jpg", "é 1.jpg"]
    assert [each.name for each in ImageNames(named(names)).find(written)] == meant


def test_row_numbers_and_marks_are_not_taken_for_stems():
    tags = read(",id,cat\n0,2,1\n1,0,0\n2,1,0\n", images=["0.jpg", "1.jpg", "2.jpg"])
    assert tags.by_image == {
        "2.jpg": {"cat": True},
        "0.jpg": {"cat": False},
        "1.jpg": {"cat": False},
    }


def test_a_row_whose_image_is_unknown_is_refused_and_adds_no_class():
    tags = read("image,Tier\ngone,yak\na,cat\ngone.jpg,gnu\n")
    assert tags.new_classes == ["cat"]
    assert [name.rpartition(", ")[2] for name in tags.summary.refused] == ["line 2", "line 4"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,tag\n\nx.jpg,cat", "line 3: x.jpg could mean p/x.jpg or q/x.jpg"),
        ("one/c.png,cat\ntwo/c.png,dog", "line 2: two/c.png and line 1's one/c.png both fit"),
        ("file,cat\na.jpg,1\nb.jpg,0\na.jpg,0", "line 4: it contradicts line 2 on 'cat'"),
        ("file,cat\na.jpg,1\nb.jpg,-1", "line 3: '-1' for 'cat' is neither yes nor no"),
        ("file,site\na.jpg,7\nb.jpg,1", "line 2: '7' for 'site' is neither"),
        ("a.jpg,1,0\nb.jpg,0,1", "line 1: no header names the class of column 2"),
        ("file,label\na.jpg,1\nb.jpg,0", "line 1: 'label' holds yes and no"),
        ("file,tag,seen\na.jpg,cat,no", "line 1: 'seen' holds yes and no beside"),
        ("file,Tier,Ort\na.jpg,cat,yard", "line 1: 'Tier' or 'Ort' could hold the tags"),
        ("file,tags,note\na.jpg,cat,dog,old", "line 2: it has more cells than the header"),
        ("file,tag\na.jpg,cat\n,dog", "line 3: it has no file name"),
        ("a.jpg,cat\nb.jpg,dog\nc.png,cat dog", "line 3: 'cat dog' could be one tag or several"),
        ("a.jpg,10,20,30,40,cat", "line 1: 10 may be no tag"),
        ('file,tag\na.jpg,"cat\nb.jpg,dog\n', "line 2: a quotation mark is not closed"),
        ("file,tag\ngone.jpg,cat", "line 2: gone.jpg is not among the images"),
        ("a.jpg\nb.jpg", "no column of tags"),
        ("", "no row names an image"),
        ("PK\x03\x04", "it is a workbook"),
    ],
)
def test_what_is_unclear_is_a_message_with_the_line_and_the_cause(text, message):
    with pytest.raises(InvalidInput, match=rf"tags\.csv: .*{message}"):
        read(text, images=(*IMAGES, "p/x.jpg", "q/x.jpg"))


@settings(max_examples=40)
@given(
    cells=st.lists(st.tuples(*[st.sampled_from([True, False, None])] * 2), min_size=3, max_size=3),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    order=st.permutations(range(3)),
)
def test_any_table_of_marks_reads_back(cells, delimiter, quoting, encoding, order):
    images, classes = ["a, b;c.jpg", '"é".png', "=1+1.jpg", "z.jpg"], ["a;b, c", "猫"]
    marks = dict(zip(images, [*cells, (False, False)], strict=True))
    rows = [["file", *classes], *([name, *said] for name, said in marks.items())]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(
        [row[column] for column in order] for row in rows
    )
    assert read(text.getvalue().encode(encoding), images).by_image == {
        name: {each: mark for each, mark in zip(classes, said, strict=True) if mark is not None}
        for name, said in marks.items()
    }


def test_folders_name_classes_but_splits_and_dates_below_a_class_do_not():
    names = ["train/dog/images/1.jpg", "Cat/2024/2.jpg", "background/3.jpg", "val/4.jpg"]
    tags = tags_from_folders(named(names), ["cat"], exhaustive=True)
    assert list(tags.by_image.values()) == [
        {"cat": False, "dog": True},
        {"cat": True, "dog": False},
        {"cat": False, "dog": False},
    ]
    assert tags.summary.examples == {Note.NO_FOLDER: "val/4.jpg"}
    with pytest.raises(InvalidInput, match="No image lies in a folder"):
        tags_from_folders(named(["1.jpg"]), [])

"""A theme that uses everything, in a folder."""

import shutil
from pathlib import Path

import matplotlib
from PIL import Image

FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
THEME = """
logo = "logo.png"
paper = "Letter"
header = "Model Risk <b>internal</b>"
footer = "Not for distribution. #panic()"
standing_text = "Send **questions** to Model Risk."
templates = "templates"

[colors]
accent = "#7a1f5c"
text = "#202020"
shade = "#f7f0f5"

[fonts]
text = ["regular.ttf", "bold.ttf"]
"""


def whole_theme(folder):
    Image.new("RGB", (120, 40), "purple").save(folder / "logo.png")
    shutil.copy(FONTS / "STIXGeneral.ttf", folder / "regular.ttf")
    shutil.copy(FONTS / "STIXGeneralBol.ttf", folder / "bold.ttf")
    templates = {
        "letterhead": "#block(fill: rgb(sys.inputs.accent), inset: 5mm, width: 100%, "
        "text(white)[Office of #sys.inputs.issuer])",
        "footer": "#line(length: 100%)",
        "closing": "Approved for #sys.inputs.system by #box(width: 5cm, line(length: 100%))",
    }
    (folder / "templates").mkdir()
    for name, text in templates.items():
        (folder / "templates" / f"{name}.typ").write_text(text)
    return written(folder, THEME)


def written(folder, text):
    (folder / "theme.toml").write_text(text, "utf-8")
    return folder / "theme.toml"

"""The public data sets behind the built-in tasks, one module each."""

from harness.data.files import DataFile

# By module. Kept apart from the loaders so that `harness tasks` need not import pandas.
FILES: dict[str, list[DataFile]] = {
    "blog_feedback": [
        DataFile(
            "blog/blogfeedback.zip",
            "https://archive.ics.uci.edu/static/public/304/blogfeedback.zip",
            sha256="f3cc953ea9913361be6d3bae2c393eef73eab57b1cb8e5bf8a22f1e5eb5dd05f",
            member="blogData_train.csv",
        )
    ],
}

"""Where the files of the built-in data sets are published."""

from harness.datasets.files import DataFile

UCI = "https://archive.ics.uci.edu/static/public"
ZENODO = "https://zenodo.org/record/7968969/files"
CSE_474 = (
    "https://raw.githubusercontent.com/kennyjoseph/cse474/6108c37535d2f4875c1816b40b1b70ee762a803f"
    "/static_files/assignments/assignment2.zip"
)
PITCHFORK_SHA256 = {
    "part1_train.csv": "99fb4fdb497fb15e92e74e2386fed5ab0ad363799659cfc3d3182305e719717a",
    "part1_test.csv": "5e9f03fd1ee4cb5fcecba8f0a6779a9d0cca4f2f67c85dfd19497326a6be41c1",
    "1.2_fold0.csv": "ca34230dca9dce9ac4333dd20f8893beeb112e30badfd43f1b7525e5f9f38b96",
    "1.2_fold1.csv": "7a3d570cbda9b4f1bd3b756d4d06cbb4fcef5d4ff94878b10e875ed3e22e89dd",
    "1.2_fold2.csv": "7d51cd9c6d92731345cc4ed590b231eb1d68d529228d74fdb4b59257bd41b320",
    "1.2_fold3.csv": "98fbf13ae92f60e0727328c1b64d9f8ab607bc3420480394a259a96d4e4422c6",
    "1.2_fold4.csv": "8878b4242490bb9390f3a10f382986518482cce9300e235be749eed8a0be43fe",
}
MONOTONIC_SHA256 = {
    "train_auto.csv": "3a826e341eeff0f121fadb4345dfa0bbed65dd7813f059ad8020087565a4409c",
    "test_auto.csv": "f35372e4003a92bc8de844842fbaa64943787321e81c495e31f0950d2187347e",
    "train_heart.csv": "dae99df00efc249d1e3b69e90c963149d235fbecb0c274b6be0621b547702c5d",
    "test_heart.csv": "46f459dd3f4dc6b0900c0ee5cdc847b17398975ae5d0829cb8124c395bf74faf",
    "train_compas.csv": "dbf1725e3c3312e8daa21bf885e812c9f66abe975bb900a49e6220f757165120",
    "test_compas.csv": "17f80dcd363a168335b09cfe29db1b095f6014815ac9fdfd7e247408cf63165c",
}

# By data set. Kept apart from the loaders so that `harness tasks` need not import pandas.
FILES: dict[str, list[DataFile]] = {
    "blog_feedback": [
        DataFile(
            "blog/blogfeedback.zip",
            f"{UCI}/304/blogfeedback.zip",
            sha256="f3cc953ea9913361be6d3bae2c393eef73eab57b1cb8e5bf8a22f1e5eb5dd05f",
            member="blogData_train.csv",
        )
    ],
    "facebook": [
        DataFile(
            "facebook/dataset_Facebook.csv",
            f"{UCI}/368/facebook+metrics.zip",
            sha256="666ec82952b7ce90b464f5a87ec4f0fe92d9a63208f2fcb2d0443cb5f31c3f4c",
            extract="dataset_Facebook.csv",
        )
    ],
    "pitchfork": [
        DataFile(f"pitchfork/{file}", CSE_474, sha256, extract=f"assignment2/{file}")
        for file, sha256 in PITCHFORK_SHA256.items()
    ],
} | {
    name: [
        DataFile(f"{name}/{file}", f"{ZENODO}/{file}", MONOTONIC_SHA256.get(file))
        for file in (f"train_{name}.csv", f"test_{name}.csv")
    ]
    for name in ("auto", "heart", "compas", "loan")
}

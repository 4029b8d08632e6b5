from jaxnor.data_pipeline.demo import wardrobe


def test_the_demo_wardrobe_depends_only_on_its_seed(tmp_path):
    def drawn(name, seed):
        wardrobe.write(tmp_path / name, items=8, pairs=10, seed=seed)
        return [path.read_bytes() for path in sorted((tmp_path / name).rglob("*.*"))]

    assert drawn("a", 0) == drawn("b", 0) != drawn("c", 1)

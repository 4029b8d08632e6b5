import subprocess
import sys

from tests import support


def test_the_accelerator_path_imports_with_only_jax_flax_and_optax():
    blocked = "grain tensorflow_datasets nltk ml_collections PIL orbax jaxtyping tqdm pyarrow"
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({blocked.split()}))\n"
        "import jaxnor.model.nor, jaxnor.model.nor_plus, jaxnor.training.devices\n"
        "import jaxnor.scoring.scorer, jaxnor.training.encoder_choice\n"
        "import jaxnor.model.picture_features, jaxnor.runtime.streaming, jaxnor.runtime.products\n"
        "import jaxnor.model.editor.texture, jaxnor.model.editor.shape"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=support.ROOT).returncode == 0


def test_the_pipeline_imports_nothing_of_jaxnor():
    sources = list((support.ROOT / "data_pipeline").rglob("*.py"))
    assert sources
    assert not [
        p for p in sources if any(f"{w} jaxnor" in p.read_text() for w in ("from", "import"))
    ]

import functools

import pytest
import tiny_models


@pytest.fixture(scope="session")
def tiny_tokenizer():
    return tiny_models.train_tokenizer()


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory, tiny_tokenizer):
    """Gives the folder of a family's tiny model."""

    @functools.cache
    def folder_of(family):
        folder = tmp_path_factory.mktemp(family)
        return tiny_models.save(tiny_models.build(family), tiny_tokenizer, folder)

    return folder_of

from threadpoolctl import threadpool_info, threadpool_limits

from dail_sql.examples.example import Example
from dail_sql.examples.predictor import training


def get_thread_counts():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_fitting_uses_one_blas_thread_and_restores_the_limit(monkeypatch):
    train, counts_in_fit = training._train_network, []

    def record_thread_counts(*arguments):
        counts_in_fit.extend(get_thread_counts())
        return train(*arguments)

    monkeypatch.setattr(training, "_train_network", record_thread_counts)
    example = Example("How many?", "SELECT 1", "shop", skeleton="select _")
    with threadpool_limits(limits=2, user_api="blas"):
        counts_before = get_thread_counts()
        training.fit_predictor([example], [["how many"]])
        assert get_thread_counts() == counts_before
    assert counts_in_fit == [1] * len(counts_before)

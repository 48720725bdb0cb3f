"""The parts of pyspark-client that Leadline uses, imported so that they print nothing."""

import logging
import warnings

with warnings.catch_warnings(action="ignore", category=FutureWarning):
    # The warning is about pandas, which no result passes through.
    from pyspark.errors import PySparkException
    from pyspark.logger import PySparkLogger
    from pyspark.sql.connect import proto
    from pyspark.sql.connect.client import RpcDeadlines, SparkConnectClient
    from pyspark.sql.types import VariantVal

__all__ = ["PySparkException", "RpcDeadlines", "SparkConnectClient", "VariantVal", "proto"]

# It prints each failure that it also raises, with a plan that holds the policy's row filters.
PySparkLogger.getLogger("SQLQueryContextLogger").setLevel(logging.CRITICAL)

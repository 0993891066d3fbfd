"""DoFns that the runner adds to a pipeline.

They are pickled by value, because a harness in a container or on a cluster need not have this
package. For the same reason, these modules import nothing from the rest of the package.
"""

from apache_beam.internal.cloudpickle import cloudpickle

from streambox._steps import microseconds, rows, shards, temp_folders

for _module in (microseconds, rows, shards, temp_folders):
    cloudpickle.register_pickle_by_value(_module)

from .cases import TestCase as TestCase
from .cases import assert_num_store_calls as assert_num_store_calls

"""All of the guessing. The few readings that the first rows allow are judged by what they yield, and one is taken
only if it clearly wins. Otherwise the message gives the options for the best of them, in their order.
"""

from cyth.bits cimport Word, leading_zeros

def significant_bits(Word word):
    return 64 - leading_zeros(word.value)

"""Kind `detect`: which diagnoses were caused by a drug, but not coded so?"""

"""From an OCT volume to the gumline, the bone crest and the distance between them.

Section numbers after "paper" are those of "OCT-Based Periodontal Inspection Framework".
"""

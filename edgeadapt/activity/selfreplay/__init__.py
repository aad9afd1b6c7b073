"""SelfReplay (Yoon et al., SenSys 2025): the encoder, its objectives, and ReplaySSL.

MetaSSL, which pre-trains for that replay, is in `edgeadapt.training.activity.tasks`.
"""

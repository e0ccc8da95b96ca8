"""The published methods, one per module. `numerics` holds the routines that they share."""

import mdabench
from mdabench_methods.blharmda import BLHARMDA
from mdabench_methods.bnpmda import BNPMDA
from mdabench_methods.cnmda_like import CNMDALike
from mdabench_methods.drmda import DRMDA
from mdabench_methods.ease import EASE
from mdabench_methods.egbmmda import EGBMMDA
from mdabench_methods.gimda import GIMDA
from mdabench_methods.grmda import GRMDA
from mdabench_methods.hamda import HAMDA
from mdabench_methods.hdmp import HDMP
from mdabench_methods.hgimda import HGIMDA
from mdabench_methods.hlpmda import HLPMDA
from mdabench_methods.hnmda_like import HNMDALike
from mdabench_methods.icfmda import ICFMDA
from mdabench_methods.imcmda import IMCMDA
from mdabench_methods.l1_norm import L1Norm
from mdabench_methods.lfemda import LFEMDA
from mdabench_methods.llcmda import LLCMDA
from mdabench_methods.lplns import LPLNS
from mdabench_methods.lrsslmda_like import LRSSLMDALike
from mdabench_methods.maxflow import MaxFlow
from mdabench_methods.mclpmda import MCLPMDA
from mdabench_methods.mcmda import MCMDA
from mdabench_methods.mdhgi import MDHGI
from mdabench_methods.merwmda import MERWMDA
from mdabench_methods.midp import MIDP
from mdabench_methods.mirai import MiRAI
from mdabench_methods.mkrmda import MKRMDA
from mdabench_methods.ndamda_like import NDAMDALike
from mdabench_methods.nrlmfmda_like import NRLMFMDALike
from mdabench_methods.nsemda import NSEMDA
from mdabench_methods.pbmda import PBMDA
from mdabench_methods.rfmda import RFMDA
from mdabench_methods.rknnmda_like import RKNNMDALike
from mdabench_methods.rlsmda import RLSMDA
from mdabench_methods.rwbrmda import RWBRMDA
from mdabench_methods.rwrmda import RWRMDA
from mdabench_methods.sacmda import SACMDA
from mdabench_methods.snmda import SNMDA
from mdabench_methods.snmfmda import SNMFMDA
from mdabench_methods.sscmda_like import SSCMDALike
from mdabench_methods.tlhnmda import TLHNMDA
from mdabench_methods.wbsmda import WBSMDA


@mdabench.hookimpl
def mdabench_predictors() -> list[type[mdabench.Predictor]]:
    """Return the predictor class of every method."""
    return [
        BLHARMDA,
        BNPMDA,
        CNMDALike,
        DRMDA,
        EASE,
        EGBMMDA,
        GIMDA,
        GRMDA,
        HAMDA,
        HDMP,
        HGIMDA,
        HLPMDA,
        HNMDALike,
        ICFMDA,
        IMCMDA,
        L1Norm,
        LFEMDA,
        LLCMDA,
        LPLNS,
        LRSSLMDALike,
        MaxFlow,
        MCLPMDA,
        MCMDA,
        MDHGI,
        MERWMDA,
        MIDP,
        MiRAI,
        MKRMDA,
        NDAMDALike,
        NRLMFMDALike,
        NSEMDA,
        PBMDA,
        RFMDA,
        RKNNMDALike,
        RLSMDA,
        RWBRMDA,
        RWRMDA,
        SACMDA,
        SNMDA,
        SNMFMDA,
        SSCMDALike,
        TLHNMDA,
        WBSMDA,
    ]

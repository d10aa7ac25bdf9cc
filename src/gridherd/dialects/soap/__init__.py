"""The text of BirdBath, the SOAP interface that Condor had until 8.7. See docs/api.md.

schema     the table of types and operations     reading   a request as plain values
wsdl       that table as a WSDL document         writing   replies and faults
ads        ClassAds as its lists of items
"""

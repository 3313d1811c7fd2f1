/* Gathers the code that the agent locks into memory whole: see agent/host/startup.c. Of the other libraries, OpenSSL above all,
 * it locks only what it uses. */
SECTIONS {
  .own_constants : {
    own_constants_start = .;
    *libagent.a:*(.rodata .rodata.*) *libcommon.a:*(.rodata .rodata.*) *libcurl.a:*(.rodata .rodata.*)
    own_constants_end = .;
  }
} INSERT AFTER .rodata;
SECTIONS {
  .own_code : {
    own_code_start = .;
    *libagent.a:*(.text .text.*) *libcommon.a:*(.text .text.*) *libcurl.a:*(.text .text.*)
    own_code_end = .;
  }
} INSERT AFTER .text;

/* The kernel maps 64 kB around each page that is used. So code that the agent seldom or never runs once it has started lies apart,
 * where it takes no memory. It still works, and a name that matches nothing does no harm. */
SECTIONS {
  .seldom_run : {
    *libyaml.a:*(.text) *libz.a:*(.text)
    /* OpenSSL's older interfaces, and its rarer ciphers and digests */
    *:*-lib-e_*(.text) *:*-lib-aria.o(.text) *:*-lib-cmll*(.text) *:*-lib-des_*(.text) *:*-lib-cfb*(.text) *:*-lib-seed.o(.text)
    *:*-lib-rc[24]*(.text) *:*-lib-sm[34].o(.text) *:*-lib-wp*(.text) *:*-lib-rmd*(.text) *:*-lib-blake2?_*(.text)
    *:*-mb-*(.text) *:*-lib-?[ps]aes-*(.text)
    /* Rarer curves and key exchanges */
    *:*-lib-ecp_nistp*(.text) *:*-lib-curve448.o(.text) *:*-lib-ec2_*(.text) *:*-lib-bn_gf2m.o(.text) *:*-lib-sm2_crypt.o(.text)
    *:*-lib-sm2_sign.o(.text) *:*-lib-ffc_params_generate.o(.text)
    /* Writing keys, and other formats and protocols */
    *:*-lib-encode_key2*(.text) *:*-lib-pvkfmt.o(.text) *:*-lib-pk7_*(.text) *:*-lib-p12_*(.text) *:*-lib-ocsp_*(.text)
    *:*-lib-http_*(.text) *:*-lib-srp_*(.text) *:*-lib-ui_*(.text)
    /* DTLS, and the server's side of TLS */
    *:*-lib-d1_lib.o(.text) *:*_d1.o(.text) *:*_dtls.o(.text) *:*_srvr.o(.text)
  }
} INSERT BEFORE .text;

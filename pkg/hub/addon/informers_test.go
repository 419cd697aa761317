package addon

import (
	"testing"

	"github.com/stretchr/testify/require"
	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certificateslisters "k8s.io/client-go/listers/certificates/v1"
	"k8s.io/client-go/tools/cache"
)

// handlerRecorder keeps the handler that an informer would call.
type handlerRecorder struct {
	cache.SharedIndexInformer
	handler cache.ResourceEventHandler
}

func (r *handlerRecorder) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	r.handler = handler
	return nil, nil
}

func TestHandlersGetTheObjectOfATombstone(t *testing.T) {
	informer := &handlerRecorder{}
	var deleted []any
	_, err := withoutTombstones{informer}.AddEventHandler(cache.ResourceEventHandlerFuncs{
		DeleteFunc: func(object any) { deleted = append(deleted, object) },
	})
	require.NoError(t, err)

	csr := &certificatesv1.CertificateSigningRequest{}
	informer.handler.OnDelete(csr)
	informer.handler.OnDelete(cache.DeletedFinalStateUnknown{Obj: csr})
	informer.handler.OnDelete(cache.DeletedFinalStateUnknown{})
	require.Equal(t, []any{csr, csr}, deleted)
}

func TestAFailedApprovalLeavesTheCacheAlone(t *testing.T) {
	informer := withCopies{cache.NewSharedIndexInformer(&cache.ListWatch{}, &certificatesv1.CertificateSigningRequest{}, 0, nil)}
	require.NoError(t, informer.GetIndexer().Add(&certificatesv1.CertificateSigningRequest{ObjectMeta: metav1.ObjectMeta{Name: "addon-1"}}))
	lister := certificateslisters.NewCertificateSigningRequestLister(informer.GetIndexer())

	csr, err := lister.Get("addon-1")
	require.NoError(t, err)
	csr.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{Type: certificatesv1.CertificateApproved}}

	csr, err = lister.Get("addon-1")
	require.NoError(t, err)
	require.Empty(t, csr.Status.Conditions)
}
